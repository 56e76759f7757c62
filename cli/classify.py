"""ftarm classify"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from .options import (
    BACKBONE_HELP,
    CRITIC_HELP,
    MODE_HELP,
    ROUNDS_HELP,
    TASK_HELP,
    GuidelinesOption,
    PromptsOption,
    QuantizeOption,
    TraceOption,
)


def classify(
    photos: Annotated[list[Path], Argument(help="Photos, or folders of them.")],
    mode: Annotated[str | None, Option(help=f"{MODE_HELP} [default: the model's best]")] = None,
    model: Annotated[
        Path | None, Option(help="A folder from `ftarm finetune`. [default: the shipped model]")
    ] = None,
    backbone: Annotated[str | None, Option(help=BACKBONE_HELP)] = None,
    critic: Annotated[str | None, Option(help=CRITIC_HELP)] = None,
    quantize: QuantizeOption = None,
    explainer: Annotated[str | None, Option(help="Another backbone for the rationale.")] = None,
    task: Annotated[str | None, Option(help=TASK_HELP)] = None,
    rounds: Annotated[int, Option(min=0, help=ROUNDS_HELP)] = 2,
    note: Annotated[
        list[str] | None, Option(help="A clinical note. Give it again to add a line.")
    ] = None,
    location: Annotated[str | None, Option(help="Where on the body.")] = None,
    examples: Annotated[str | None, Option(help="A labelled set, for few-shot.")] = None,
    prompts: PromptsOption = None,
    guidelines: GuidelinesOption = None,
    no_rationale: Annotated[bool, Option("--no-rationale", help="Write no rationale.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print one line of JSON a photo.")] = False,
    trace: TraceOption = False,
) -> None:
    """Classify photos. One that fails doesn't stop the others."""
    from ..core.progress import progress
    from ..core.tracing import set_tracing
    from ..graphs import assess_all, load, photos_in
    from .assessments import as_line, as_text

    set_tracing(trace)
    files = photos_in(photos)
    graph = load(
        model,
        mode=mode,
        backbone=backbone,
        critic=critic,
        quantize=quantize,
        explainer=explainer,
        task=task,
        rounds=rounds,
        rationale=not no_rationale,
        examples=examples,
        prompts=prompts,
        guidelines=guidelines,
    )
    assessments = assess_all(graph, files, "\n".join(note or ()) or None, location)
    failed = False
    with progress("Assessing", len(files)) as advance:
        for file, assessment in zip(files, assessments, strict=True):
            shown = json.dumps(as_line(file, assessment)) if as_json else as_text(file, assessment)
            print(shown, flush=True)
            failed |= assessment.error is not None
            advance(1)
    raise Exit(int(failed))
