"""Drawn sets whose labels a model can learn."""

from intake_sets import mosaic, save
from PIL import ImageDraw

CENTRES = {1: (250, 20, 20), 2: (20, 250, 20), 3: (20, 20, 250), 4: (250, 250, 250)}


def staged_picture(stage, seed):
    """A mosaic, with a square of the stage's colour in its centre."""
    picture = mosaic(1000 * stage + seed)
    ImageDraw.Draw(picture).rectangle((24, 24, 71, 71), fill=CENTRES[stage])
    return picture


def stage_folders(folder, per_stage, first_seed=0):
    for stage in CENTRES:
        for seed in range(first_seed, first_seed + per_stage):
            save(folder / str(stage) / f"{seed}.png", staged_picture(stage, seed))
    return folder
