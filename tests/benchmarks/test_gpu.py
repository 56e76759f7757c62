import importlib
import json
from pathlib import Path

import pytest
from ftarm.backbones.loading import outline_of


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module


def test_the_full_size_is_llama_11b(benchmark):
    weights = outline_of(benchmark("random_llama").full_size()).num_parameters()
    assert weights == pytest.approx(10.67e9, rel=1e-3)


def test_the_gpu_benchmark_runs_at_tiny_size(benchmark, monkeypatch, capsys):
    for length in ("RATIONALE_TOKENS", "CRITIQUE_TOKENS"):
        monkeypatch.setattr(benchmark("workload"), length, 4)
    monkeypatch.setattr(benchmark("gpu"), "_SIDE", 56)
    benchmark("gpu").main(tiny=True, count=2)
    figures = json.loads(capsys.readouterr().out.splitlines()[-1])
    seconds = figures["seconds_a_photo"]
    assert figures["size"] == "tiny"
    assert figures["batch_vs_plain"] == seconds["plain"] / seconds["batch_ours"]
    assert "first_step_qlora" in seconds
