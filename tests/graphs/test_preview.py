import json

import pytest
from ftarm.backbones import ScriptedBackbone
from ftarm.graphs import MODES, assess, load
from ftarm.graphs.preview import preview
from ftarm.prompts import copy_templates
from intake_sets import mosaic

PHOTO = mosaic(1)
CHECKED = "rationale_checked"
TEMPLATES = {
    "zero-shot": ["classify", "rationale"],
    "few-shot": ["few_shot", "rationale"],
    "cot": ["describe", "compare", "decide", "rationale"],
    "arm": ["classify", "rationale", "critique", "revise", "rationale"],
    "ft": ["classify_tuned", "rationale"],
    "ft-arm": ["classify_tuned", "rationale", "critique", "revise_tuned", "rationale"],
    "specialist": [],
    "grounded": ["classify_tuned", *[CHECKED] * 3, "critique_grounded", "revise_tuned", CHECKED],
}


@pytest.mark.parametrize("task", [None, "wound-types"])
@pytest.mark.parametrize("mode", MODES)
def test_every_mode_shows_each_of_its_prompts(mode, task, capsys):
    messages = preview(PHOTO, mode, task=task, note="{{ 7 * 7 }}")
    assert [message.template for message in messages] == TEMPLATES[mode]
    assert all("Note: {{ 7 * 7 }}" in message.text for message in messages)
    assert all(message.tuned == message.template.endswith("_tuned") for message in messages)
    assert not capsys.readouterr().err


def test_the_messages_are_those_of_a_real_run(tmp_path):
    (tmp_path / "answer.jinja").write_text("Which?")
    shown = preview(PHOTO, "arm", prompts=tmp_path, location="heel")
    replies = [message.stand_in_reply for message in shown]
    backbone = ScriptedBackbone(replies[:1], replies[2:3], replies[1:2])
    graph = load(mode="arm", backbone=backbone, prompts=tmp_path, rounds=1)
    calls = assess(graph, PHOTO, location="heel").calls
    assert [call.prompt for call in calls] == [message.text for message in shown]
    assert json.loads(replies[2])["feedback"] in shown[3].text


def test_given_examples_and_guidelines_are_shown(staged, tmp_path):
    assert "stand-in" in preview(PHOTO, "few-shot")[0].text
    text = preview(PHOTO, "few-shot", examples=staged)[0].text
    assert (text.count("[photo "), "stand-in" in text) == (9, False)
    (guidelines := tmp_path / "guidelines").mkdir()
    (guidelines / "Stage I.txt").write_text("Our own words.")
    shown = preview(PHOTO, "grounded", guidelines=guidelines, adapter=False)
    assert (shown[0].template, "Our own words." in shown[4].text) == ("classify", True)


def test_a_change_to_the_trained_prompt_warns_once_and_is_used(tmp_path, capsys):
    copy_templates(tmp_path)
    assert preview(PHOTO, "ft", prompts=tmp_path)[0].text == preview(PHOTO, "ft")[0].text
    assert not capsys.readouterr().err

    (tmp_path / "context.jinja").write_text("Chart: {{ note }}")
    preview(PHOTO, "arm", prompts=tmp_path)
    assert not capsys.readouterr().err
    for _ in range(2):
        assert preview(PHOTO, "ft", prompts=tmp_path)[0].text.startswith("Chart:")
    [warning] = capsys.readouterr().err.splitlines()
    assert warning.startswith(f"Warning: {tmp_path / 'context.jinja'}: this changes classify_tuned")
