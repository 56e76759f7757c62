"""Reading a photo in any form that phones, scanners and editors save."""

import hashlib
import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from ..core import Photo, PhotoError

MAX_PIXELS = 260_000_000
"""Above the largest phone cameras, which have 200 megapixels."""
MAX_SIDE = 1120
"""Two of Llama's tiles: no backbone looks closer."""
PHOTO_SUFFIXES = frozenset(
    [".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".mpo", ".png", ".tif", ".tiff", ".webp"]
)
_FORMATS = ("JPEG", "PNG", "HEIF", "WEBP", "TIFF", "AVIF", "BMP", "GIF")

register_heif_opener()
# Pillow's own guard, which warns at this size and stops at twice it, would refuse phones' photos.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS

PhotoSource = Photo | str | Path | bytes | Image.Image


def read_photo(source: PhotoSource) -> Photo:
    """Make a path, a file's bytes or a PIL image upright, opaque, sRGB, small and anonymous."""
    if isinstance(source, Photo):
        return source
    name = str(source) if isinstance(source, str | Path) else "The photo"
    try:
        if isinstance(source, Image.Image):
            image = _normalised(source)
        else:
            file = io.BytesIO(source) if isinstance(source, bytes) else source
            with Image.open(file, formats=_FORMATS) as opened:
                opened.draft(None, _draft_size(opened))
                image = _normalised(opened)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise PhotoError(
            f"{name}: too large; the limit is {MAX_PIXELS // 10**6} megapixels"
        ) from None
    except UnidentifiedImageError:
        size = Path(source).stat().st_size if isinstance(source, str | Path) else bool(source)
        cause = f"not an image ({', '.join(_FORMATS)})" if size else "the file is empty"
        raise PhotoError(f"{name}: {cause}") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, ImageCms.PyCMSError) as error:
        cause = getattr(error, "strerror", None) or f"the image is damaged or cut short ({error})"
        raise PhotoError(f"{name}: {cause}") from None
    jpeg = io.BytesIO()
    image.info.clear()
    image.save(jpeg, "JPEG", quality=95, subsampling=0)
    digest = hashlib.sha256(f"{image.size}".encode() + image.tobytes()).hexdigest()
    return Photo(digest=digest, jpeg=jpeg.getvalue())


def find_photos(folder: Path) -> list[Path]:
    """The photo files at any depth of `folder`, in order, without what archivers leave."""
    return sorted(
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in PHOTO_SUFFIXES
        and not file.is_dir()
        and not is_clutter(file.relative_to(folder))
    )


def is_clutter(relative: Path) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in relative.parts)


def _draft_size(image: Image.Image) -> tuple[int, int]:
    """The size to which a JPEG may shrink while it is decoded. Refuses one past the limit."""
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    scale = MAX_SIDE / max(image.size)
    return max(1, round(image.width * scale)), max(1, round(image.height * scale))


def _normalised(image: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(image)
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I") or image.mode == "F":
        levels = np.asarray(image, dtype=np.float32)
        white = 1 if image.mode == "F" else 65535
        image = Image.fromarray((levels * (255 / white)).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        # Editors blank out faces and names by erasing them, which only hides the pixels.
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    if image.mode != "CMYK":
        image = image.convert("RGB")
    image.thumbnail((MAX_SIDE, MAX_SIDE), Image.Resampling.LANCZOS)
    return _in_srgb(image, profile)


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Phones save Display P3, whose reds look duller when read as sRGB."""
    # Bytes 16 to 20 of a profile name the colour space that it describes.
    if profile and profile[16:20].strip() == image.mode.encode():
        converted = ImageCms.profileToProfile(
            image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
        assert converted is not None
        return converted
    return image.convert("RGB")
