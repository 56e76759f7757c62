"""Draw sample.png: a made-up shallow sore on skin. It shows no real person."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

SIDE = 384


def main() -> None:
    random = np.random.default_rng(0)

    def texture(grain: float) -> np.ndarray:
        noise = gaussian_filter(random.normal(size=(SIDE, SIDE)), grain)
        return noise / noise.std()

    y, x = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    radius = np.hypot(x / 1.2, y) + 0.025 * texture(14)
    pixels = np.full((SIDE, SIDE, 3), (222.0, 178, 152))
    # From the outside in: reddened skin, a pale rim, and a moist bed.
    for colour, reach, softness in [
        ((208, 122, 112), 0.52, 0.08),
        ((232, 176, 166), 0.33, 0.012),
        ((196, 66, 70), 0.29, 0.008),
    ]:
        cover = (0.5 - 0.5 * np.tanh((radius - reach) / softness / 2))[..., None]
        pixels += cover * (colour - pixels)
    grain = 2 * texture(0.8) + (2 + 5 * (radius < 0.29)) * texture(3)
    pixels += (grain - 14 * (x + y / 2) ** 2)[..., None]
    picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    picture.save(Path(__file__).with_name("sample.png"), optimize=True)


if __name__ == "__main__":
    main()
