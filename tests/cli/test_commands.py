"""The installed command, in a process of its own."""

import inspect
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from ftarm.cli.finetune import finetune
from ftarm.finetune import fit
from intake_sets import save
from scripted_server import Answer, ScriptedServer, images_of, text_of
from staged_sets import expert, stage_folders, staged_picture

FTARM = str(Path(sys.executable).with_name("ftarm"))
SAMPLE = Path(__file__).parents[2] / "examples" / "sample.png"


def ftarm(*arguments, **environment):
    command = [FTARM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_help_imports_nothing_heavy():
    result = ftarm("--help", PYTHONPROFILEIMPORTTIME="1")
    assert "classify" in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "langgraph", "pydantic", "numpy", "PIL"}


def test_quantize_needs_a_local_backbone():
    result = ftarm(
        "classify", SAMPLE, "--mode", "arm", "--backbone", "gpt-4o", "--quantize", "4bit"
    )
    assert "Only a local backbone can be quantized" in result.stderr


def test_one_bad_photo_does_not_stop_the_others(tmp_path):
    for stage in (1, 3):
        save(tmp_path / f"{stage}.png", staged_picture(stage, 0))
    (tmp_path / "2.jpg").write_text("<html>")
    with ScriptedServer(expert) as server, ScriptedServer(expert) as langsmith:
        result = ftarm(
            *("classify", tmp_path, "--mode", "arm", "--backbone", "openai:m", "--json"),
            OPENAI_BASE_URL=server.url,
            LANGSMITH_TRACING="true",
            LANGCHAIN_TRACING="true",
            LANGSMITH_API_KEY="made-up",
            LANGSMITH_ENDPOINT=langsmith.url,
        )
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [line["label"] for line in lines] == ["Stage I", None, "Stage III"]
    assert "2.jpg: not an image" in lines[1]["error"]
    assert lines[0]["rounds"][0]["critique"]["accepted"] is lines[0]["accepted"] is True
    assert {"photo", "probabilities", "needs_review", "rationale"} < lines[1].keys()
    assert result.returncode == 1
    assert langsmith.requests == []


def test_a_mistake_gets_a_message_and_no_traceback():
    result = ftarm("classify", SAMPLE, "--task", "presure")
    assert result.returncode == 1
    assert result.stderr.startswith("Error: presure is neither a file nor a built-in task")


def test_the_shipped_model_revises_on_a_remote_critics_word():
    feedback = "Bone is exposed, so it is Stage IV.\x1b[2J"
    with ScriptedServer(lambda body: feedback) as critic:
        result = ftarm(
            "classify",
            SAMPLE,
            "--mode",
            "ft-arm",
            "--rounds",
            1,
            "--critic",
            f"openai:m@{critic.url}",
        )
    assert result.returncode == 0, result.stderr
    for part in ("confidence", "Rationale:", "Draft 1:", "rejected. Bone is exposed", "Draft 2:"):
        assert part in result.stdout
    assert "\x1b" not in result.stdout
    assert len(critic.requests) == 1


def test_a_killed_sweep_goes_on_and_repeats_no_answered_call(tmp_path):
    data, out = stage_folders(tmp_path / "set", 3), tmp_path / "run"
    answered, stalled = [], threading.Event()

    def script(body):
        if len(answered) == 25 and not stalled.is_set():
            stalled.set()
            return Answer("Never sent.", delay=600)
        answered.append((text_of(body), *images_of(body)))
        return expert(body)

    with ScriptedServer(script) as server:
        command = ["eval", data, "--out", out, "--modes", "zero-shot,arm", "--plain-folds"]
        command += ["--folds", 3, "--backbones", f"openai:m@{server.url}", "--concurrency", 1]
        with subprocess.Popen([FTARM, *map(str, command)]) as first:
            assert stalled.wait(120)
            first.send_signal(signal.SIGKILL)
        assert len((out / "predictions.jsonl").read_text().splitlines()) >= 12
        assert "at most 66 calls" in ftarm(*command, "--dry-run").stdout
        result = ftarm(*command)
    assert result.returncode == 0, result.stderr
    assert len(answered) == len(set(answered)) == 12 * 3
    rows = json.loads((out / "metrics.json").read_text())
    assert [(row["mode"], row["n"], row["accuracy"]) for row in rows] == [
        ("zero-shot", 12, 1.0),
        ("arm", 12, 1.0),
    ]
    assert "zero-shot" in result.stdout


def test_the_commands_defaults_are_the_librarys():
    ours, theirs = inspect.signature(finetune).parameters, inspect.signature(fit).parameters
    assert {name: ours[name].default for name in theirs} == {
        name: parameter.default for name, parameter in theirs.items()
    }
