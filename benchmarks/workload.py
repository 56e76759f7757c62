"""The fixed work of every speed comparison: eight model calls on one photo.

A label and a rationale, then two rounds of critique, revised label and new rationale. The lengths
of the replies are forced, so that no side wins by stopping early.
"""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from ftarm.graphs import photos_in
from PIL import Image

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
LABELS = ("Stage I", "Stage II", "Stage III", "Stage IV")
QUESTION = "You are a wound expert. What is the stage of this pressure ulcer?"
EXPLAIN = "This wound is {label}. For the given image, provide a rationale."
REVIEW = "A colleague says {label}: {rationale}\nCheck this against the image."
REVISE = "A reviewer says: {critique}\n" + QUESTION
LABEL_TOKENS, RATIONALE_TOKENS, CRITIQUE_TOKENS, ROUNDS = 3, 64, 48, 2
RANK, TRAINING_BATCH, EPOCHS = 8, 8, 10

Ask = Callable[[str, int, bool], str]
"""From a prompt, the tokens to write and whether the adapter is on, to the reply."""


def full_reflection(ask: Ask) -> None:
    """Make the eight calls on the photo that `ask` is bound to."""
    label = ask(QUESTION, LABEL_TOKENS, True)
    rationale = ask(EXPLAIN.format(label=label), RATIONALE_TOKENS, False)
    for _ in range(ROUNDS):
        critique = ask(REVIEW.format(label=label, rationale=rationale), CRITIQUE_TOKENS, False)
        label = ask(REVISE.format(critique=critique), LABEL_TOKENS, True)
        rationale = ask(EXPLAIN.format(label=label), RATIONALE_TOKENS, False)


def seconds_a_photo(work: Callable[[Sequence[Path]], object], photos: Sequence[Path]) -> float:
    start = time.perf_counter()
    work(photos)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / len(photos)


def take_photos(count: int, source: Path | None, scratch: Path, side: int = 640) -> list[Path]:
    """JPEGs from the folder `source`; without one, blots of colour that no cache has seen."""
    if source:
        found = [file for file in photos_in([source]) if file.suffix.lower() in (".jpg", ".jpeg")]
        if len(found) < count:
            raise SystemExit(f"{source} holds {len(found)} JPEGs, and this run needs {count}.")
        return found[:count]
    dice, files = np.random.default_rng(), [scratch / f"{at}.jpg" for at in range(count)]
    for file in files:
        blots = Image.fromarray(dice.integers(256, size=(12, 12, 3), dtype=np.uint8))
        blots.resize((side, side), Image.Resampling.BICUBIC).save(file)
    return files
