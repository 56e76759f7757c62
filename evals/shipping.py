"""Sending a worker what it lacks, each thing once."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ..backbones import LocalBackbone, Request
from ..core import digest_of
from ..core.record import model_files
from ..core.saved_model import ADAPTER_CONFIG, ADAPTER_WEIGHTS
from ..encoders import EncoderSpec
from ..intake import Sample
from ..prompts import TEMPLATES, Prompts
from ..prompts.template_files import SUFFIX
from .carried import CarriedBackbone, CarriedCheckpoint, CarriedSample
from .ray_workers import Link
from .worker import Worker

_CHUNK_BYTES = 8 * 2**20


def send_folder(link: Link, folder: Path, files: Iterable[Path]) -> Path:
    """Copy these files of a folder, and say where the copy is."""
    name = digest_of(folder)

    def send() -> Path:
        (place,) = {_send_file(link, name, file).parent for file in files}
        return place

    return link.once(name, send)


def send_backbone(link: Link, backbone: LocalBackbone) -> CarriedBackbone:
    checkpoint = backbone.checkpoint
    if place := _send_weights(link, checkpoint.source, checkpoint.revision):
        checkpoint = CarriedCheckpoint(**dict(checkpoint), place=place)
    return CarriedBackbone(
        checkpoint=checkpoint,
        resolution=backbone.resolution,
        precision=backbone.precision,
        identity=backbone.identity,
    )


def send_encoders(link: Link, pinned: Sequence[EncoderSpec]) -> tuple[EncoderSpec, ...]:
    return tuple(
        spec.replace(model=str(_send_weights(link, spec.model, spec.revision) or spec.model))
        for spec in pinned
    )


def send_adapter(link: Link, request: Request) -> Request:
    if not (adapter := request.adapter):
        return request
    files = (adapter.folder / name for name in (ADAPTER_CONFIG, ADAPTER_WEIGHTS))
    return request.replace(adapter=adapter.replace(folder=send_folder(link, adapter.folder, files)))


def send_prompts(link: Link, prompts: Prompts) -> Path:
    """Every template as it was read, whatever has become of its file since."""
    folder = prompts.digest

    def send() -> Path:
        sources = {name + SUFFIX: prompts.source(name).encode() for name in TEMPLATES}
        (place,) = {link.call(Worker.append, folder, *one).parent for one in sources.items()}
        return place

    return link.once(folder, send)


def send_samples(link: Link, samples: Sequence[Sample]) -> list[CarriedSample]:
    """Without their tables' cells, and named by numbers that sort as their names do."""
    numbers = {name: at for at, name in enumerate(sorted(sample.name for sample in samples))}
    return [
        CarriedSample(
            name=f"photo-{numbers[sample.name]:09}",
            path=_send_photo(link, sample),
            **sample.model_dump(include={"digest", "label", "note", "location", "group"}),
        )
        for sample in samples
    ]


def _send_photo(link: Link, sample: Sample) -> Path:
    # Copies of a photo may have outlines of their own, which go by the path.
    name = digest_of(sample.path, sample.digest)
    return link.once(name, lambda: link.call(Worker.append, "photos", name, sample.photo().jpeg))


def _send_weights(link: Link, source: str, revision: str | None) -> Path | None:
    """Where a folder of weights is on the worker. None for a hub id, which it fetches itself."""

    def send() -> Path | None:
        if not (folder := Path(source)).is_dir():
            return None
        there = revision and link.call(Worker.has, folder, revision)
        return folder if there else send_folder(link, folder, model_files(folder))

    return link.once(("weights", source), send)


def _send_file(link: Link, folder: str, file: Path) -> Path:
    with file.open("rb") as stream:
        while True:
            chunk = stream.read(_CHUNK_BYTES)
            place = link.call(Worker.append, folder, file.name, chunk)
            if len(chunk) < _CHUNK_BYTES:
                return place
