"""Every program in examples/, run as a user would."""

import json
import re
import runpy
import sys
from pathlib import Path

import pytest
from intake_sets import mosaic, save

ROOT = Path(__file__).parents[1]
PRINTS = {
    "clinician": "Waiting: Stage II\nStage III then Stage IV",
    "edit_prompts": "Judge by depth first. Which stage",
    "function_critic": "['Stage I', 'Stage II']",
    "langchain_tool": "Stage II",
    "optimize_prompts": "25.0% to 100.0% (9 fixed, 0 broken",
    "own_backbone": "Stage II",
    "own_graph": "Stage II. A shallow pink bed.",
    "own_mode": "3 drafts; True",
    "own_specialist": "by='evidence' before='Stage II' after='Stage III'",
    "panel": "True [True, False, True]",
    "roles": "('Stage II', 'A pink bed.') ('Stage III', 'A crater with yellow fat.')",
    "subgraph": "Refer: True",
}
APART = {"digits", "draw_sample", "stage_photo", "studio"}


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("name", sorted({file.stem for file in ROOT.glob("examples/*.py")} - APART))
def test_an_example_prints_its_result(run, name):
    assert PRINTS[name] in run(name)


def test_the_shipped_model_gives_no_stage_to_a_picture_without_a_wound(run, tmp_path):
    printed = run("stage_photo", save(tmp_path / "tiles.png", mosaic(1).resize((480, 480))))
    assert printed.startswith("None True (Flag(kind='subject'")


def test_langgraph_json_names_graphs_that_take_a_path():
    graphs = runpy.run_path(str(ROOT / "examples" / "studio.py"))
    for place in json.loads((ROOT / "langgraph.json").read_text())["graphs"].values():
        graph = graphs[place.removeprefix("./examples/studio.py:")]
        assert graph.checkpointer is None
        assert graph.get_input_jsonschema()["required"] == ["photo"]


def test_digits_run_in_every_mode_without_a_word_about_wounds(
    run, tmp_path, smolvlm, tiny_specialist, encoded
):
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text(json.dumps({"resolution": 32, "epochs": 1, "specialist": tiny_specialist}))
    assert len(re.findall(r"\d%\n", run("digits", tmp_path, smolvlm, recipe))) == 8
    medical = re.compile(r"wound|pressure|injur|ulcer|nurse|clinic|skin|\bstag(e|ing)")
    lines = (tmp_path / "run" / "predictions.jsonl").read_text().splitlines()
    for line in map(json.loads, lines):
        ours = [line["review_reasons"], *(call["prompt"] for call in line["calls"][:1])]
        ours += [draft["failure"] for draft in line["rounds"] if draft["label"]]
        assert not medical.search(str(ours).lower())
    for page in ("report.html", "cases.html"):
        text = (tmp_path / "run" / page).read_text().partition('id="cases"')[0]
        assert not medical.findall(text.replace(str(tmp_path), "").lower())
    templates = "".join(file.read_text() for file in ROOT.glob("prompts/templates/*"))
    assert not medical.search(templates.lower())
