import asyncio

import numpy as np
import pytest
from ftarm.agents import Blend
from ftarm.backbones import Reply, ScriptedBackbone
from ftarm.core import Case, Evidence, Flag, Neighbour, SettingsError
from ftarm.graphs import MODES, Parts, assess
from ftarm.intake import read_photo
from ftarm.prompts import load_task, with_guidelines
from intake_sets import STAGES, mosaic

PHOTO = read_photo(mosaic(1))
SOUND = "The bed is moist and red, and the edges are raised."
NEIGHBOURS = (Neighbour(label="Stage III", similarity=0.61),)


class Says:
    def __init__(self, *shares, flags=(), labels=STAGES):
        self.probabilities = dict(zip(labels, shares, strict=True)) if shares else None
        self.flags = flags

    def examine(self, case):
        return Evidence(probabilities=self.probabilities, neighbours=NEIGHBOURS, flags=self.flags)


def scripted(labels, critiques=("OK",), texts=(SOUND,)):
    return ScriptedBackbone(labels, critiques, texts)


def graph_of(specialist, backbone=None, task=None, **parts):
    mode = MODES["grounded" if backbone else "specialist"]
    return mode.build(Parts(task or load_task(), backbone, specialist=specialist, **parts))


def run(specialist, backbone=None, note=None, **parts):
    return assess(graph_of(specialist, backbone, **parts), PHOTO, note)


def roles(result):
    return [call.role for call in result.calls]


def changes(result):
    return [(one.by, one.before, one.after) for draft in result.rounds for one in draft.changes]


def kinds(result):
    return [flag.kind for flag in result.review_reasons]


def test_confident_agreement_spends_no_round():
    result = run(Says(0.01, 0.02, 0.95, 0.02), scripted(["Stage III"], ["Wrong."]))
    assert roles(result) == ["classifier", "rationale"]
    assert (result.label, result.possible, result.question) == ("Stage III", ("Stage III",), None)
    assert (result.needs_review, result.review_reasons, changes(result)) == (False, (), [])


def test_the_critic_gets_the_evidence_and_only_the_disputed_guidelines(task):
    backbone = scripted(["Stage II"])
    run(Says(0.01, 0.04, 0.85, 0.1), backbone)
    prompt = backbone.requests[-1].prompt
    assert prompt.photos == [PHOTO]
    for part in ("chose Stage II", "Stage III 85%, Stage IV 10%.\n", "Stage III (similarity 0.61)"):
        assert part in str(prompt)
    assert [label.guideline in str(prompt) for label in task.labels] == [False, True, True, True]


def test_evidence_changes_an_answer_that_the_critic_would_accept_and_the_trace_says_so():
    result = run(Says(0.01, 0.02, 0.95, 0.02), scripted(["Stage I"]))
    assert result.rounds[0].unaided.label == "Stage I"
    assert changes(result) == [("evidence", "Stage I", "Stage III")]
    assert "is Stage III" in result.calls[1].prompt


def test_a_critique_changes_a_close_answer_and_flags_it():
    backbone = scripted(["Stage III", "Stage IV"], ["Bone is exposed, so it is Stage IV.", "OK"])
    result = run(Says(0.0, 0.0, 0.5, 0.5), backbone)
    assert changes(result) == [("critique", "Stage III", "Stage IV")]
    assert "critique" in kinds(result)
    assert len(result.calls) <= MODES["grounded"].calls(2, True)[1]


@pytest.mark.parametrize("revision", ["Stage III", Reply(text="Hm."), "Stage I"])
def test_a_revision_that_keeps_the_label_adds_no_confidence_and_ends_the_rounds(revision):
    result = run(Says(0.0, 0.0, 0.85, 0.15), scripted(["Stage IV", revision], ["No, look again."]))
    assert roles(result).count("critic") == 1
    assert (result.label, result.probabilities) == ("Stage III", result.rounds[0].probabilities)


def test_a_classifier_that_refuses_leaves_the_specialists_answer():
    result = run(Says(0.9, 0.1, 0.0, 0.0), scripted([Reply(text="No.", finish="refusal")]))
    assert (result.label, result.error) == ("Stage I", None)
    assert "refused" in result.rounds[0].failure


def test_a_refused_picture_gets_no_label_and_costs_no_call():
    result = run(Says(flags=(Flag(kind="subject", message="None."),)), scripted(["Stage I"]))
    assert (result.label, result.probabilities, result.calls) == (None, None, ())
    assert (result.needs_review, kinds(result), result.error) == (True, ["subject"], None)


def test_the_classifiers_agreement_does_not_clear_the_specialists_doubt():
    result = run(Says(0.75, 0.25, 0, 0), scripted(["Stage I"]))
    assert result.confidence > 0.85
    assert kinds(result) == ["uncertain"]


def test_a_watched_category_is_flagged_however_sure_the_answer():
    flag = Flag(kind="category", category="Deep tissue injury", message="Look.")
    assert run(Says(0.99, 0.01, 0.0, 0.0, flags=(flag,)), scripted(["Stage I"])).needs_review
    task = load_task("pressure-categories")
    result = run(Says(0, 0, 0, 0, 0.01, 0.99, labels=task.label_names), task=task)
    assert [flag.category for flag in result.review_reasons] == [result.label]


@pytest.mark.parametrize(
    ("shares", "word"),
    [
        ((0.6, 0.4, 0, 0), "broken"),
        ((0, 0.4, 0.6, 0), "fat"),
        ((0, 0, 0.6, 0.4), "bone"),
        ((0.4, 0, 0, 0.6), "broken"),
    ],
)
def test_either_answer_to_the_offered_question_settles_the_doubt(shares, word):
    open_case = run(Says(*shares))
    assert kinds(open_case) == ["uncertain"]
    assert word in open_case.question.ask
    notes = open_case.question.if_yes, open_case.question.if_no
    answered = [run(Says(*shares), note=note) for note in notes]
    assert {one.label for one in answered} == set(open_case.possible)
    assert not any(one.needs_review for one in answered if one.label != "Stage I")
    assert [by for one in answered for by, *_ in changes(one)] == ["answer"]


def test_a_bare_yes_answers_the_offered_question_and_says_which():
    backbone = scripted(["Stage III"])
    result = run(Says(0, 0, 0.5, 0.5), backbone, "Yes")
    assert result.label == "Stage IV"
    assert "bone" in result.review_reasons[0].message
    assert "Yes" not in str(backbone.requests[0].prompt)


def test_a_finding_overrules_a_sure_photo_under_a_flag():
    result = run(Says(0, 0, 0.9999, 0.0001), note="Probed to bone today.")
    assert result.label == "Stage IV"
    assert "disagree" in result.review_reasons[0].message


def test_redness_that_blanches_is_flagged():
    question = run(Says(0.99, 0.01, 0, 0)).question
    assert kinds(run(Says(0.99, 0.01, 0, 0), note=question.if_yes)) == ["note"]
    assert run(Says(0.99, 0.01, 0, 0), note=question.if_no).needs_review is False


def test_only_the_suggested_words_rule_out_a_worse_stage_without_a_flag():
    torn = Says(0, 0, 0.45, 0.55)
    free, suggested = (run(torn, note=one) for one in ("No bone felt.", run(torn).question.if_no))
    assert (free.label, kinds(free)) == ("Stage III", ["note"])
    assert (suggested.label, kinds(suggested)) == ("Stage III", [])


def test_our_questions_cannot_lead_a_deep_tissue_injury_to_an_unflagged_stage_one():
    notes, unclear = [], Says(0.4, 0.35, 0.15, 0.1)
    while question := (result := run(unclear, note="\n".join(notes))).question:
        assert result.needs_review
        notes.append(question.if_yes if "purple" in question.ask else question.if_no)
    assert (result.label, result.needs_review, len(notes)) == ("Stage I", True, 3)


@pytest.mark.parametrize(
    "note", ["Suspected DTI.", "Possibly purple.", "Not purple.\nIt is purple."]
)
def test_a_note_that_suggests_a_watched_category_flags_a_clear_photo(note):
    assert run(Says(0.99, 0.01, 0, 0), note=note).needs_review


def test_the_later_of_two_opposed_lines_stands_under_a_flag():
    result = run(Says(0, 0, 0.8, 0.2), note="No bone felt.\nBone is felt.")
    assert (result.label, kinds(result)) == ("Stage IV", ["note"])


@pytest.mark.parametrize(
    "specialist",
    [
        Says(0.5, 0.5, labels=("cat", "dog")),
        Says(np.nan, 0, 0, 1),
        Says(2, -1, 0, 0),
        Says(1, 1, 1, 1),
    ],
)
def test_evidence_that_is_no_probabilities_of_the_labels_is_refused(specialist):
    with pytest.raises(SettingsError, match="add up to 1"):
        run(specialist)


FAULTY = ["It is moist. This is Stage I.", "It is 3 cm wide and moist.", "It is red. It is red."]


@pytest.mark.parametrize("fault", FAULTY)
def test_a_faulty_rationale_is_written_again_with_another_prompt(fault):
    result = run(Says(0, 0, 1, 0), scripted(["Stage III"], texts=[fault, fault, SOUND]))
    assert result.rationale == SOUND
    assert len({call.prompt for call in result.calls[1:]}) == 3


def test_no_rationale_stands_in_for_one_that_never_holds():
    result = run(Says(0, 0, 1, 0), scripted(["Stage III"], texts=FAULTY))
    assert (result.label, result.rationale) == ("Stage III", None)
    assert "no reliable rationale" in result.rounds[-1].failure


def test_a_measurement_from_the_note_may_be_repeated():
    result = run(Says(0, 0, 1, 0), scripted(["Stage III"], texts=FAULTY[1:2]), "3 cm wide")
    assert result.rationale == FAULTY[1]


def test_the_async_entry_gives_the_same_assessment():
    graph = graph_of(Says(0, 0.5, 0.5, 0), scripted(["Stage II"]))
    state = asyncio.run(graph.ainvoke({"case": Case(photo=PHOTO)}))
    assert state["assessment"] == assess(graph, PHOTO)


def test_a_users_guidelines_replace_ours_label_by_label(tmp_path, task):
    (tmp_path / "stage_3.md").write_text("Ward rule: {{ photo }} über", encoding="utf-8-sig")
    backbone = scripted(["Stage II"])
    run(Says(0, 0.5, 0.5, 0), backbone, task=with_guidelines(task, tmp_path))
    prompt = str(backbone.requests[-1].prompt)
    assert "Stage III: Ward rule: {{ photo }} über" in prompt
    assert task.labels[1].guideline in prompt
    (tmp_path / "Stage V.txt").write_text("None.")
    with pytest.raises(SettingsError, match=r"Stage V\.txt"):
        with_guidelines(task, tmp_path)


def test_the_blend_follows_whichever_is_right_on_held_out_photos():
    dice = np.random.default_rng(0)
    truths = dice.integers(4, size=300)
    right, guessing = (
        np.eye(4)[labels] * 0.8 + 0.05 for labels in (truths, dice.permutation(truths))
    )
    trusting, doubting = (
        Blend.fit(*pair, truths.tolist()) for pair in ((guessing, right), (right, guessing))
    )
    assert trusting.classifier > 3 * trusting.specialist
    assert doubting.specialist > 3 * doubting.classifier
    assert Blend.fit([], [], []) == Blend()
