import pytest
from ftarm.encoders import PerceptualHash, differing_bits
from ftarm.intake import read_photo
from intake_sets import mosaic
from PIL import Image


@pytest.mark.parametrize("turn", Image.Transpose)
def test_flips_and_turns_keep_the_hash_and_another_picture_does_not(turn):
    # Cropped, as the regular tiles leave some frequencies at zero, where a sign is noise.
    picture = mosaic(1).crop((5, 9, 90, 96))
    pictures = [picture, picture.transpose(turn), mosaic(2)]
    hashes = PerceptualHash().encode([read_photo(picture) for picture in pictures])
    [[turned, other]] = differing_bits(hashes[:1], hashes[1:])
    assert turned <= 4
    assert other > 12
