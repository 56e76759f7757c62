"""The files that a run's predictions are turned into."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter

from ..core.folders import write_text
from .csv_files import write_metrics_csv, write_predictions_csv
from .gallery import gallery_page
from .metric_records import RowMetrics
from .metrics import measure
from .records import Prediction, Run
from .report_page import report_page
from .thumbnails import make_thumbnails


def write_report(folder: Path, run: Run, predictions: Sequence[Prediction]) -> list[RowMetrics]:
    """Write the figures, the two CSV files and the two pages, and give the figures of each row.

    Each prediction must belong to one of `run.rows`, and use the categories of `run.task`.
    """
    metrics = measure(run, predictions)
    figures = TypeAdapter(list[RowMetrics]).dump_json(metrics, indent=2).decode()
    write_text(folder / "metrics.json", f"{figures}\n")
    write_metrics_csv(folder / "metrics.csv", run.task, metrics)
    write_predictions_csv(folder / "predictions.csv", run, predictions)
    write_text(folder / "report.html", report_page(run, metrics))
    thumbnails = make_thumbnails(folder, predictions)
    write_text(folder / "cases.html", gallery_page(run.task, metrics, predictions, thumbnails))
    return metrics
