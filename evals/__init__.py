"""Sweeps over modes, backbones and folds, with their figures and report."""

from .dry_run import Estimate, estimate
from .metric_records import RowMetrics
from .records import Prediction
from .running import Outcome, evaluate
from .sweep import Sweep

__all__ = ["Estimate", "Outcome", "Prediction", "RowMetrics", "Sweep", "estimate", "evaluate"]
