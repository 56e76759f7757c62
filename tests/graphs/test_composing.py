import asyncio
import base64
import logging
import stat
import sys

import numpy as np
import pytest
from ftarm.agents import Panel, State, clinician
from ftarm.backbones import ScriptedBackbone
from ftarm.core import Critique, Evidence, SettingsError
from ftarm.graphs import (
    Thread,
    as_tool,
    assess,
    checkpoints,
    find_mode,
    for_studio,
    load,
    mode,
    start,
)
from ftarm.intake import read_photo
from intake_sets import STAGES, mosaic, save

PHOTO = read_photo(mosaic(1))


def arm(labels=("Stage I", "Stage II"), **options):
    return load(mode="arm", backbone=ScriptedBackbone(labels), **options)


def says(verdict):
    return lambda state: verdict


@pytest.mark.parametrize(
    ("verdict", "accepted"),
    [(True, True), (np.False_, False), ("OK", True), ("Too deep.", False), ("", None)],
)
def test_a_functions_verdict_may_take_any_usual_form(verdict, accepted):
    assert assess(arm(critic=says(verdict)), PHOTO).rounds[0].critique.accepted is accepted


def test_a_function_that_forgets_its_verdict_is_named():
    with pytest.raises(SettingsError, match="not None"):
        assess(arm(critic=says(None)), PHOTO)


@pytest.mark.parametrize(
    ("verdicts", "needed", "accepted"),
    [
        ([True, True, "No fat."], None, True),
        ([True, "No fat."], None, False),
        ([True, "", ""], None, True),
        ([True, True, "No fat."], 3, False),
        ([True, "", ""], 2, None),
        (["", ""], None, None),
    ],
)
def test_a_panel_counts_the_verdicts_that_it_gets(verdicts, needed, accepted):
    panel = Panel([says(verdict) for verdict in verdicts], needed)
    critique = assess(arm(critic=panel), PHOTO).rounds[0].critique
    assert (critique.accepted, len(critique.votes)) == (accepted, len(verdicts))
    assert ("No fat." in critique.feedback) == (accepted is False)


def test_a_panel_keeps_each_members_call_also_when_async():
    async def agree(state):
        return True

    graph = arm(critic=[ScriptedBackbone(), agree, ScriptedBackbone()])
    calls = asyncio.run(graph.ainvoke(start(PHOTO)))["assessment"].calls
    assert [call.role for call in calls] == ["classifier", "rationale", "critic", "critic"]


def test_synchronous_calls_work_inside_a_running_event_loop():
    async def notebook():
        return assess(arm(), mosaic(1)).label

    assert asyncio.run(notebook()) == "Stage I"


def test_a_users_state_and_nodes_reach_their_rules():
    class Counting(State):
        limit: int = 0

    @mode(like="arm")
    def insistent(usual, parts):
        return usual.replace(
            state=Counting,
            before={"allow": lambda state: {"limit": 3}},
            revise=lambda state: len(state.rounds) < state.limit,
            after={"hush": lambda state: {"assessment": state.assessment.replace(rationale=None)}},
        )

    result = assess(load(mode=insistent, backbone=ScriptedBackbone(), rounds=9), PHOTO)
    assert (len(result.rounds), result.rationale) == (3, None)


MODE = """
from ftarm.graphs import mode
from ward_rules import VERDICT

@mode(like="arm")
def strict(usual, parts):
    return usual.replace(critic=lambda state: VERDICT).wire().compile()
"""


@pytest.mark.parametrize("name", ["ward_modes:strict", "ward_modes.py:strict"])
def test_a_mode_is_found_by_name_and_its_code_covers_the_users_other_files(
    tmp_path, monkeypatch, name
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for module in ("ward_modes", "ward_rules"):
        sys.modules.pop(module, None)
    (tmp_path / "ward_modes.py").write_text(MODE)
    (tmp_path / "ward_rules.py").write_text("VERDICT = False")
    first = find_mode(name)
    assert (first.name, first.code) == (name, find_mode(name).code)
    assert len(assess(load(mode=name, backbone=ScriptedBackbone()), PHOTO).rounds) == 3
    (tmp_path / "ward_rules.py").write_text("VERDICT = True")
    assert find_mode(name).code != first.code
    with pytest.raises(SettingsError, match="it has strict"):
        find_mode(name + "er")


class Torn:
    def examine(self, case):
        return Evidence(probabilities=dict(zip(STAGES, (0, 0, 0.6, 0.4), strict=True)))


def grounded(**options):
    backbone = ScriptedBackbone(["Stage III"], texts=["The bed is moist and red."])
    return load(backbone=backbone, specialist=Torn(), **options)


def test_a_paused_case_survives_a_restart_and_a_persons_finding_counts(tmp_path, caplog):
    file = tmp_path / "cases.sqlite"
    with checkpoints(file) as saver:
        assert Thread(grounded(critic=clinician, checkpointer=saver), "a").start(PHOTO) is None
    with checkpoints(file) as saver, caplog.at_level(logging.WARNING):
        thread = Thread(grounded(critic=clinician, checkpointer=saver), "a")
        assert thread.waiting.label == "Stage III"
        assert thread.answer("Wrong: I can feel bone.") is None
        assert thread.waiting.label == "Stage IV"
        result = thread.answer(Critique(accepted=True))
        with pytest.raises(SettingsError, match="No draft"):
            thread.answer(True)
    assert (result.label, result.needs_review, len(result.calls)) == ("Stage IV", False, 4)
    assert not caplog.records
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize("in_panel", [False, True])
def test_a_persons_label_overrules_and_their_words_outlast_the_round(tmp_path, in_panel):
    critic = [clinician, says(True)] if in_panel else clinician
    with checkpoints(tmp_path / "cases.sqlite") as saver:
        thread = Thread(grounded(critic=critic, rounds=1, checkpointer=saver), "a")
        thread.start(PHOTO)
        with pytest.raises(SettingsError, match="not None"):
            thread.answer(None)
        result = thread.answer("This is Stage II. The heel is purple.")
        assert (result.label, result.rounds[-1].changes[0].by) == ("Stage II", "person")
        thread.reassess("Aged 82.")
        assert "Deep tissue injury" in [one.category for one in thread.answer(True).review_reasons]


def test_a_bare_false_rejects_the_waiting_draft(tmp_path):
    with checkpoints(tmp_path / "cases.sqlite") as saver:
        thread = Thread(arm(critic=clinician, rounds=1, checkpointer=saver), "a")
        thread.start(PHOTO)
        assert thread.answer(False).label == "Stage II"


def test_a_finished_case_is_reassessed_with_the_answer_to_its_own_question(tmp_path):
    with checkpoints(tmp_path / "cases.sqlite") as saver:
        thread = Thread(grounded(checkpointer=saver), "a")
        assert thread.start(PHOTO, "Aged 80.").label == "Stage III"
        result = thread.reassess("yes")
    assert (result.label, result.needs_review) == ("Stage IV", False)
    assert "Aged 80." in result.calls[0].prompt


def test_a_pause_outside_a_thread_is_explained():
    with pytest.raises(SettingsError, match="Thread"):
        assess(arm(critic=clinician), PHOTO)


def test_the_tool_reaches_only_its_folder(tmp_path):
    save(tmp_path / "private.png", 1)
    (tmp_path / "open").mkdir()
    tool = as_tool(arm(), tmp_path / "open")
    assert "outside" in tool.invoke({"photo": "../private.png"})
    assert "absent.png" in tool.invoke({"photo": "absent.png"})


def test_the_studios_graph_reads_a_data_url():
    url = "data:image/jpeg;base64," + base64.b64encode(PHOTO.jpeg).decode()
    assert for_studio(arm()).invoke({"photo": url})["assessment"].label == "Stage I"
