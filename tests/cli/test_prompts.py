import os
import subprocess
import sys
from pathlib import Path

from ftarm.cli.app import app
from scripted_server import ScriptedServer, text_of
from staged_sets import stage_seen
from typer.testing import CliRunner

SAMPLE = Path(__file__).parents[2] / "examples" / "sample.png"


def prompts(*arguments):
    return CliRunner().invoke(app, ["prompts", *map(str, arguments)], catch_exceptions=False)


def test_list_names_each_templates_variables():
    listed = prompts("list").stdout.partition("critique.jinja")[2].splitlines()
    assert listed[1] == "  variables: task, photo*, note, location, examples, label*, rationale*"


def test_check_passes_a_copy_warns_of_the_trained_prompt_and_fails_on_a_fault(tmp_path):
    prompts("copy", tmp_path)
    clean = prompts("check", tmp_path)
    assert (clean.exit_code, clean.stdout.count("\n")) == (0, 1)

    (tmp_path / "classify_tuned.jinja").write_text("{{ photo }}{{ note }} Which?")
    changed = prompts("check", tmp_path)
    assert changed.exit_code == 0
    assert changed.stdout.startswith(f"Warning: {tmp_path / 'classify_tuned.jinja'}: this changes")
    assert "Warning" not in prompts("check", tmp_path, "--task", "wound-types").stdout

    (tmp_path / "critique.txt").touch()
    faulty = prompts("check", tmp_path)
    assert faulty.exit_code == 1
    assert faulty.stdout.startswith(f"Error: {tmp_path / 'critique.txt'}: ")


def test_show_loads_no_model_and_marks_the_stand_ins():
    command = [Path(sys.executable).with_name("ftarm"), "prompts", "show", SAMPLE]
    result = subprocess.run(
        [*command, "--mode", "grounded", "--note", "Red\x1b[2J"],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "langgraph" in imported
    assert not imported & {"torch", "transformers", "huggingface_hub", "openai"}
    assert "=== 1. classifier, adapter on, from classify_tuned.jinja ===" in result.stdout
    assert "Note: Red\\x1b[2J" in result.stdout
    assert "A reviewer says: «the stand-in's feedback»" in result.stdout


def test_optimize_improves_a_critic_through_its_own_reflector(staged, tmp_path):
    def script(body):
        text = text_of(body)
        if body["model"] == "reflector":
            return "```jinja\n" + text.split("```")[1] + "Be strict.\n```"
        if "colleague" in text:
            return "No, look again." if "strict" in text else "Yes."
        if text.endswith("alone."):
            return f"Stage {stage_seen(body) if 'reviewer' in text else 1}"
        return "A square."

    with ScriptedServer(script) as server:
        result = prompts(
            *("optimize", staged, "--out", tmp_path / "out", "--template", "critique.jinja"),
            *("--mode", "arm", "--rounds", 1, "--validation", 4, "--folds", 6),
            *("--backbone", f"openai:small@{server.url}"),
            *("--reflector", f"openai:reflector@{server.url}"),
        )
    assert "on 4 photos: 25.0% to 100.0% (3 fixed, 0 broken; paired p = 0.25)" in result.stdout
    assert "No held-out gain is shown" in result.stdout
    assert "Candidate 1: 100.0%" in result.stderr
    assert prompts("check", tmp_path / "out" / "prompts").exit_code == 0
