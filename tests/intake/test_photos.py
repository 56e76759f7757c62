import hashlib
import io
import runpy
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from ftarm.core import PhotoError
from ftarm.intake import find_photos, read_photo
from ftarm.intake.photos import MAX_SIDE, photo_digest
from intake_sets import mosaic, save
from PIL import ExifTags, Image, ImageCms, ImageFile, ImageOps

PICTURE = mosaic(1).resize((96, 64)).resize((12, 8)).resize((96, 64), Image.Resampling.BICUBIC)


def encoded_as(image, form, **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def distance(source, image):
    read = np.asarray(read_photo(source).image(), float)
    return np.abs(read - np.asarray(image.convert("RGB"), float)).mean()


def sideways():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return encoded_as(PICTURE.rotate(90, expand=True), "JPEG", exif=exif, quality=98)


def png_header(width, height):
    """A PNG that states its size, and has nothing to decode."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT")


FORMS = {
    "sideways": sideways,
    "heic": lambda: encoded_as(PICTURE, "HEIF", quality=95, chroma=444),
    "two frames": lambda: encoded_as(
        PICTURE, "MPO", quality=98, save_all=True, append_images=[PICTURE.rotate(180)]
    ),
    "cmyk": lambda: encoded_as(PICTURE.convert("CMYK"), "JPEG", quality=98),
    "alpha": lambda: encoded_as(PICTURE.convert("RGBA"), "PNG"),
    "progressive": lambda: encoded_as(PICTURE, "JPEG", quality=98, progressive=True),
    "webp": lambda: encoded_as(PICTURE, "WEBP", lossless=True),
    "tiff": lambda: encoded_as(PICTURE, "TIFF"),
    "damaged profile": lambda: encoded_as(PICTURE, "PNG", icc_profile=b"x" * 16 + b"RGB junk"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_same_picture_whatever_its_name(form, tmp_path):
    file = tmp_path / "Fotó test 1 (copy).JPEG"
    file.write_bytes(FORMS[form]())
    assert distance(file, PICTURE) < 3


@pytest.mark.parametrize(("kind", "scale"), [(np.uint8, 1), (np.uint16, 257)])
def test_grey_reads_alike_at_any_depth(kind, scale):
    grey = PICTURE.convert("L")
    assert distance(encoded_as(Image.fromarray(np.asarray(grey, kind) * scale), "PNG"), grey) < 1


def test_what_hides_under_transparency_stays_hidden():
    erased = PICTURE.convert("RGBA")
    erased.putalpha(0)
    assert distance(encoded_as(erased, "PNG"), Image.new("RGB", PICTURE.size, "white")) < 1


def test_a_colour_profile_is_applied():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    red = encoded_as(Image.new("RGB", (8, 8), "red"), "PNG", icc_profile=swapped)
    assert distance(red, Image.new("RGB", (8, 8), "blue")) < 3


def test_no_metadata_survives():
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "Jane Doe"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (43.0, 2.0, 0.0)
    file = encoded_as(PICTURE, "JPEG", exif=exif, comment="Jane Doe", xmp=b"Jane Doe")
    assert Image.open(io.BytesIO(file)).getexif().get_ifd(ExifTags.IFD.GPSInfo)
    photo = read_photo(file)
    assert b"Jane" not in photo.jpeg
    assert not photo.image().getexif()


def test_the_digest_is_of_the_pixels_however_they_arrive(tmp_path):
    file = save(tmp_path / "a.png", PICTURE)
    sources = [file, str(file), file.read_bytes(), PICTURE, read_photo(file)]
    digests = {photo_digest(file), *(read_photo(source).digest for source in sources)}
    assert digests == {hashlib.sha256(b"(96, 64)" + PICTURE.tobytes()).hexdigest()}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (encoded_as(PICTURE, "JPEG", quality=98)[:-900], "cut short"),
        (b"", "empty"),
        (b"<html>Sign in to view this photo</html>", "not an image"),
        (None, "No such file"),
    ],
    ids=["cut", "empty", "web page", "missing"],
)
def test_a_broken_file_is_named_with_its_cause(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "heel.jpg").write_bytes(content)
    with pytest.raises(PhotoError, match=rf"heel\.jpg: .*{cause}"):
        read_photo(tmp_path / "heel.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_200, 30_000])
def test_a_file_past_the_pixel_limit_is_refused_before_decoding(side, monkeypatch):
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda _: pytest.fail("decoded"))
    with pytest.raises(PhotoError, match="260 megapixels"):
        read_photo(png_header(side, side))


@pytest.mark.filterwarnings("error")
def test_a_200_megapixel_jpeg_is_read():
    file = encoded_as(Image.new("L", (16_320, 12_240), 90), "JPEG")
    assert distance(file, Image.new("L", (MAX_SIDE, 840), 90)) < 1


def test_photos_are_found_through_links_and_without_clutter(tmp_path):
    folder = tmp_path / "set"
    for name in ("b/2.JPG", "a.png", "__MACOSX/b/2.jpg", "b/._2.jpg", "../elsewhere/3.png"):
        save(folder / name, 1)
    (folder / "notes.txt").touch()
    (folder / "c").symlink_to(tmp_path / "elsewhere")
    (folder / "b/circle").symlink_to(folder)
    assert find_photos(folder) == [folder / "a.png", folder / "b/2.JPG", folder / "c/3.png"]


def test_the_forms_of_a_real_photo(shared, tmp_path, monkeypatch):
    new = Image.new
    # The 900-megapixel case, a little past the limit, is much quicker to write.
    monkeypatch.setattr(
        Image, "new", lambda m, size, *a: new(m, tuple(min(s, 16_200) for s in size), *a)
    )
    photo = find_photos(shared / "data/azh/images/P")[0]
    runpy.run_path(shared / "cases/photo_forms.py")["write_forms"](photo, tmp_path)
    clean = Image.open(tmp_path / "clean.png")
    for folder, expected in (("same", clean), ("grey", clean.convert("L"))):
        assert max(distance(file, expected) for file in find_photos(tmp_path / folder)) < 3
    with pytest.warns(Image.DecompressionBombWarning):
        for file in find_photos(tmp_path / "broken"):
            with pytest.raises(PhotoError, match=file.name):
                read_photo(file)


def test_importing_intake_loads_no_heavy_library():
    code = "import sys, ftarm.intake; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "transformers", "datasets", "sklearn", "scipy"} & set(modules)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("form", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF"])
def test_every_orientation_is_turned_as_pillow_turns_it(tmp_path, orientation, form):
    exif = Image.Exif()
    exif[0x0112] = orientation
    mosaic(1).resize((96, 64)).save(tmp_path / "photo", form, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(tmp_path / "photo")).convert("RGB")
    assert read_photo(tmp_path / "photo") == read_photo(Image.fromarray(np.asarray(upright)))


def test_a_mistyped_exif_tag_costs_no_photo(tmp_path):
    # Orientation 6, and an XResolution that is text where it should be a fraction.
    tags = struct.pack("<HHHII", 2, 0x0112, 3, 1, 6) + struct.pack(
        "<HHI4sI", 0x011A, 2, 4, b"abc", 0
    )
    mosaic(1).resize((96, 64)).save(tmp_path / "a.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0" + tags)
    assert read_photo(tmp_path / "a.jpg").image().size == (64, 96)


@pytest.mark.parametrize(("kind", "white"), [("f4", 1), ("f4", 255), ("i4", 255), ("u2", 4095)])
def test_deep_grey_scans_keep_their_picture(tmp_path, kind, white):
    grey = mosaic(1).convert("L")
    levels = np.asarray(grey) * (white / 255)
    Image.fromarray((levels if kind == "f4" else levels.round()).astype(kind)).save(
        tmp_path / "a.tif"
    )
    assert read_photo(tmp_path / "a.tif") == read_photo(grey)
