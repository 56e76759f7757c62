"""Drawn sets whose labels a model can learn."""

import base64
import io
import math

from intake_sets import mosaic, save
from PIL import Image, ImageDraw
from scripted_server import images_of, text_of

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


def stage_seen(body):
    """The stage of the last picture in a request to the scripted server."""
    image = Image.open(io.BytesIO(base64.b64decode(images_of(body)[-1].partition(",")[2])))
    centre = image.getpixel((image.width // 2, image.height // 2))
    return min(CENTRES, key=lambda stage: math.dist(CENTRES[stage], centre))


def expert(body):
    """A script for the server that is always right, and accepts every draft."""
    text = text_of(body)
    if "colleague" in text:
        return "OK"
    return f"Stage {stage_seen(body)}" if text.endswith("alone.") else "A coloured square."
