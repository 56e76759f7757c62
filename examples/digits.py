"""A task of your own, from one file: python examples/digits.py OUT [BACKBONE [RECIPE]]"""

import sys
from pathlib import Path

from ftarm.evals import Sweep, evaluate
from ftarm.graphs import MODES
from PIL import Image
from sklearn.datasets import load_digits

out, *options = sys.argv[1:]
pixels, digits = load_digits(return_X_y=True)
for digit in (0, 1, 7):
    (folder := Path(out, "digits", str(digit))).mkdir(parents=True, exist_ok=True)
    for number, row in enumerate(pixels[digits == digit][:6]):
        picture = Image.fromarray((255 - 15 * row).reshape(8, 8).astype("uint8"))
        picture.resize((96, 96), Image.Resampling.BICUBIC).save(folder / f"{number}.png")

sweep = Sweep.read(
    None,
    task=str(Path(__file__).with_suffix(".yaml")),
    modes=list(MODES),
    folds=2,
    plain_folds=True,  # Digits look so alike that the twin check would take them for copies.
    **dict(zip(["backbones", "recipe"], options, strict=False)),
)
for row in evaluate(Path(out, "digits"), Path(out, "run"), sweep).metrics:
    print(row.mode, row.unavailable or f"{row.accuracy:.0%}")
