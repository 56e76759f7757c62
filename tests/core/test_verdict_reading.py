"""The critiques in these tables are model-written, and answer a draft of Stage II."""

import json
import time

import pytest
from ftarm.core.verdict_reading import read_critique
from hypothesis import given
from hypothesis import strategies as st

ACCEPTING = [
    "ok",
    "Okay!",
    "[OK]",
    "OK<|eot_id|>",
    "ＯＫ",
    "✅ OK",
    "Verdict: OK",
    "**Verdict:**\nAccepted",
    "<think>Is it wrong? It should be Stage III. No.</think>OK",
    "Yes.",
    "Your colleague is correct.",
    "OK. Exposed fat would make it Stage III.",
    "Yes, it fits.",
    "Yes it is.",
    "I agree",
    "I fully agree with this assessment.",
    "Correct.",
    "That's right.",
    "Looks good to me.",
    "The stage is correct.",
    "The answer is OK.",
    "The answer fits the photo.",
    "Stage II is correct.",
    "The classification of Stage 2 is accurate and well supported.",
    "The classification as a Stage II pressure injury appears appropriate.",
    "The wound is correctly staged.",
    "The photo is consistent with Stage II.",
    "No changes needed.",
    "I see nothing wrong with the answer.",
    "OK - no errors found.",
    "OK. No fat or slough is visible.",
    "OK, Stage II.",
    "OK. The dermis is exposed but no fat shows.",
    "OK. It is not Stage III, as no fat is visible.",
    "OK. Stage III would show fat, and Stage I has intact skin.",
    "OK. It could progress to Stage III, so it should be monitored.",
    "OK. The wound does not match Stage III.",
    "The bed is pink but shallow, so the stage is correct.",
    "The stage is correct because the dermis is exposed but fat is not.",
    "I can't provide a diagnosis, but the answer fits the photo.",
    "No, nothing is wrong. OK",
    '{"accepted": "true", "feedback": "Not Stage III: no fat."}',
    "```json\n{'accepted': True}\n```",
    '{"verdict": "OK"}',
    '{"feedback": "OK"}',
]
REJECTING = [
    "No.",
    "NOT OK",
    "Not okay.",
    "It isn't OK.",
    "I can't say OK.",
    "Incorrect.",
    "Colour: OK\nDepth: fat is exposed",
    "I disagree.",
    "I don't agree with the stage.",
    "I cannot accept this answer: fat is visible.",
    "I don't think the stage is correct.",
    "I'm not sure the answer is right.",
    "Is the stage correct?",
    "The answer does not fit.",
    "The stage is partially correct.",
    "Stage III",
    "Stage III is correct.",
    "The correct stage is Stage III.",
    "OK, but fat is visible.",
    "OK. However, the depth is greater than described.",
    "OK, this is Stage III.",
    "OK. It might be Stage III.",
    "OK, let me look at the photo.",
    "Yes, fat is visible, so it should be Stage III.",
    "Yes, there is a problem: slough covers the bed.",
    "I agree that the skin is broken, but the wound is deeper.",
    "I agree that the skin is broken. The wound is much deeper than described.",
    "The location is correct. The depth is greater than stated.",
    "This is not Stage II. OK",
    "The wound is unstageable. OK",
    "It would be OK if no fat were visible.",
    "Reply OK if the answer fits.",
    "The rationale invents slough.",
    "There is no problem with the colour. Fat is visible.",
    "Nothing in the photo supports the answer.",
    "I can't see any exposed dermis.",
    "I'm sorry, but the skin is intact.",
    "Accepted: false",
    "Correct: No",
    '{"accepted": true, "feedback": "This should be Stage III."}',
    '{"accepted": false, "feedback": "OK"}',
    '{"verdict": "rejected", "reason": "Too deep."}',
]
SILENT = [
    " \n",
    "...",
    "{}",
    "<|eot_id|>",
    "<think>OK, the stage fits",
    '{"accepted": null, "feedback": ""}',
    "I’m sorry, but I can’t assist with that.",
    "I'm unable to analyze medical images. Please consult a professional.",
    "As an AI, I cannot provide a medical diagnosis.",
    "Sorry, I can't do that.",
    "I can't assess whether the stage is correct.",
    "I can't give medical advice, as a wrong answer could cause harm.",
]


@pytest.fixture(scope="module")
def read(task):
    return lambda text, finish="stop": read_critique(
        text, finish, label="Stage II", labels=task.labels
    )


@pytest.mark.parametrize(
    ("text", "accepted"),
    [(text, True) for text in ACCEPTING]
    + [(text, False) for text in REJECTING]
    + [(text, None) for text in SILENT],
)
def test_only_clear_agreement_accepts(read, text, accepted):
    critique = read(text)
    assert critique.accepted is accepted
    assert bool(critique.failure) == (accepted is None)


def test_the_shared_critiques_are_read(shared, read):
    cases = map(json.loads, (shared / "cases/replies.jsonl").read_text().splitlines())
    expected = {case["reply"]: case["expect"] for case in cases if case["kind"] == "accepted"}
    assert expected
    for reader in (read, read_critique):
        assert {text: reader(text).accepted for text in expected} == expected


@pytest.mark.parametrize(
    ("text", "accepted"),
    [
        ("OK", None),
        ("The stage is correct", None),
        ("Let me look at the bed. It is pink and", None),
        ("The stage is correct. However, the", None),
        ('{"accepted": tr', None),
        ("OK. The bed is pink and", True),
        ('{"accepted": true, "feedback": "The bed is', True),
        ('{"accepted": false, "feedback": "Fat is', False),
        ("The stage is wrong, because the", False),
        ("Fat shows, so this is Stage III. The", False),
        ("Yes. This is Stage I", True),
    ],
)
def test_a_cut_off_critique_counts_only_with_a_verdict(read, text, accepted):
    assert read(text, "length").accepted is accepted


def test_a_servers_refusal_is_a_failure_whatever_its_text(read):
    assert "refused" in read("OK", "refusal").failure


@given(st.text(st.characters(categories=["L", "N", "Zs"]), min_size=1).map(str.strip))
def test_feedback_is_the_readable_text(read, words):
    feedback = f"Wrong: {words}".strip()
    assert read(f"<think>OK</think>{feedback}<|im_end|>").feedback == feedback
    assert read(json.dumps({"accepted": False, "feedback": feedback})).feedback == feedback


@given(st.sampled_from([text for text in ACCEPTING if "{" not in text]), st.sampled_from("134"))
def test_arguing_for_another_label_never_accepts(read, text, number):
    assert read(f"{text}\nThe wound is Stage {number}.").accepted is False


@pytest.mark.parametrize(
    "piece", ["OK ", "not ", "the answer is ", "really ", "!", "Stage 2, ", "- "]
)
def test_time_is_linear_in_a_looping_critique(read, piece):
    def seconds(length):
        start = time.process_time()
        read("So " + piece * (length // len(piece)) + "x")
        return time.process_time() - start

    assert seconds(40_000) < 24 * seconds(5_000) + 0.05
