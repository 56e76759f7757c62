import pytest
from ftarm.intake import Sample, read_photo
from intake_sets import save


@pytest.fixture
def sample(tmp_path):
    """Makes a sample from an image, or from a mosaic's seed."""

    def make(name, picture, label="Stage I", **fields):
        path = save(tmp_path / f"{name}.png", picture)
        return Sample(name=name, path=path, digest=read_photo(path).digest, label=label, **fields)

    return make
