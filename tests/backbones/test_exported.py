"""The exported decoder, against plain transformers."""

import subprocess
import sys

import pytest
from ftarm.backbones import LocalBackbone, Request, exported
from ftarm.backbones.exporting import trace
from ftarm.backbones.guessing import Guesser
from ftarm.backbones.openvino_runtime import openvino
from ftarm.core import ModelError, Prompt
from plain_model import OPENING, Plain, photo, random_adapter


def requests(**fields):
    """They leave the batch at different steps."""
    parts = [(photo(1), "Stage?"), (OPENING, photo(2), "?"), (photo(1), "Say more. " * 4)]
    return [
        Request(prompt=Prompt(parts=one), min_tokens=tokens, max_tokens=tokens, **fields)
        for one, tokens in zip(parts, (9, 3, 6), strict=True)
    ]


def written(backbone, asked):
    """The texts, and how many passes transformers made for them."""
    passes = []
    with backbone.network() as network:
        hook = network.model.lm_head.register_forward_hook(lambda *_: passes.append(1))
        replies = [backbone.write(request) for request in asked]
    with hook:
        return [reply.result().text for reply in replies], len(passes)


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("FTARM_CACHE", str(tmp_path / "cache"))


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::torch.jit.TracerWarning")
def test_in_float32_it_writes_what_plain_transformers_does(smolvlm, tmp_path, monkeypatch):
    plain, adapter = Plain(smolvlm), random_adapter(smolvlm, tmp_path / "adapter")
    openvino.save_model(trace(plain.model), tmp_path / "exact.xml", compress_to_fp16=False)
    exact = exported.compile_graph(tmp_path / "exact.xml", cache_type="f32")
    monkeypatch.setattr(exported.ExportedDecoder, "compiled", lambda _: exact)
    backbone = LocalBackbone(smolvlm, precision="int8")

    # A lone row also takes back wrong guesses.
    monkeypatch.setattr(Guesser, "guess", lambda *_: [7, 8])
    for asked in (requests()[:1], requests()):
        texts, passes = written(backbone, asked)
        assert texts == [plain.text(request) for request in asked]
        assert passes <= len(asked)
    monkeypatch.setattr(Guesser, "guess", lambda *_: [])
    tuned = requests(adapter=adapter)
    assert written(backbone, tuned)[0] == [Plain(smolvlm, adapter).text(one) for one in tuned]

    # Unfused, attention would copy the whole cache for each token.
    layers = [op.get_rt_info()["layerType"].value for op in exact.get_runtime_model().get_ops()]
    assert layers.count("ScaledDotProductAttention") == 2


def test_only_a_long_job_waits_for_the_export_and_later_ones_reuse_it(smolvlm, monkeypatch, capfd):
    backbone, asked = LocalBackbone(smolvlm, precision="int8"), requests()[:1]
    monkeypatch.setattr(exported, "_PATIENCE_SECONDS", 0)
    assert written(backbone, asked)[1] > 1
    assert "Exporting" not in capfd.readouterr().err
    texts, passes = written(backbone, asked)
    assert passes == 1
    assert "Exporting" in capfd.readouterr().err

    assert written(LocalBackbone(smolvlm, precision="int8"), asked) == (texts, 1)
    assert written(LocalBackbone(smolvlm, precision="bfloat16"), asked)[1] == 1
    assert written(LocalBackbone(smolvlm, precision="float32"), asked)[1] > 1
    assert "Exporting" not in capfd.readouterr().err


def test_a_failed_export_says_how_to_do_without(smolvlm, monkeypatch, tmp_path):
    failure = subprocess.CompletedProcess([], 1, "", "Traceback\nMemoryError\n")
    backbone = LocalBackbone(smolvlm, precision="int8")
    with backbone.network():
        monkeypatch.setattr(exported.subprocess, "run", lambda *_, **__: failure)
    with pytest.raises(ModelError, match=r"MemoryError.*FTARM_PRECISION=float32"):
        backbone.warm_up()
    assert not list(tmp_path.glob("cache/decoders/*/"))


def test_writing_goes_on_after_a_failed_export_which_is_tried_once(smolvlm, monkeypatch, tmp_path):
    monkeypatch.setenv("FTARM_CACHE", str(tmp_path))
    monkeypatch.setattr(exported, "_PATIENCE_SECONDS", -1)
    tries, backbone = [], LocalBackbone(smolvlm, precision="int8")
    failure = subprocess.CompletedProcess([], 1, "", "MemoryError")
    with backbone.network():
        monkeypatch.setattr(exported.subprocess, "run", lambda *_, **__: tries.append(1) or failure)
    request = Request(prompt=Prompt(parts=("Say something.",)), min_tokens=2, max_tokens=2)
    assert [backbone.write(request).result().usage.output_tokens for _ in range(2)] == [2, 2]
    assert len(tries) == 1


def test_openvino_reports_nothing_to_its_makers():
    telemetry = sys.modules["openvino.tools.ovc.telemetry_utils"].tm
    assert telemetry.__name__.endswith("telemetry_stub")
