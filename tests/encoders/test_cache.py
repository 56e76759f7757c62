import numpy as np
import pytest
from ftarm.core import FolderError, Photo
from ftarm.encoders import cache_folder, cached_features


class Counting:
    width = 2

    def __init__(self, key):
        self.key, self.encoded = key, []

    def encode(self, photos):
        self.encoded += [photo.digest for photo in photos]
        return np.float16([[int(photo.digest), len(self.key)] for photo in photos])


def read(digest):
    return Photo(digest=digest, jpeg=b"")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FTARM_CACHE", str(tmp_path))


def test_each_encoder_sees_a_photo_once():
    first, second = Counting("a"), Counting("bb")
    cached_features([first], ["2", "1", "2"], read)
    ours, theirs = cached_features([first, second], ["3", "1"], read)
    assert (ours.tolist(), theirs.tolist()) == ([[3, 1], [1, 1]], [[3, 2], [1, 2]])
    assert (first.encoded, second.encoded) == (["1", "2", "3"], ["1", "3"])
    cached_features([first, second], ["1", "3"], lambda _: pytest.fail("read again"))


def test_a_damaged_entry_is_encoded_again(tmp_path):
    cached_features([Counting("a")], ["7"], read)
    next(tmp_path.glob("*/7")).write_bytes(b"x")
    assert cached_features([Counting("a")], ["7"], read)[0].tolist() == [[7, 1]]


def test_the_cache_is_private_and_an_unusable_one_is_named(tmp_path, monkeypatch):
    assert cache_folder("features").stat().st_mode & 0o077 == 0
    (tmp_path / "file").touch()
    monkeypatch.setenv("FTARM_CACHE", str(tmp_path / "file"))
    with pytest.raises(FolderError, match="FTARM_CACHE"):
        cache_folder("features")
