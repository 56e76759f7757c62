"""The rationales here are model-written: some by SmolVLM, the rest in the styles of chat models."""

import time

import pytest
from ftarm.core.rationale_checks import rationale_faults
from ftarm.prompts import load_task
from hypothesis import given
from hypothesis import strategies as st

TASK = load_task("pressure-stages")
SEEN = "The bed is pink and moist."

SOUND = {
    "Stage I": [
        "It's a Stage I pressure injury. It's a little red and it's not deep.",
        "A deep red patch on the heel. There is no open wound, slough, eschar or exposed bone.",
        "The skin is intact and red. Without relief it could progress to Stage II.",
        "**Stage 1**\n\n1. **Color:** red\n2. **Depth:** none\n3. **Slough:** absent\n"
        "4. **Open wound:** No",
        "The skin isn't broken, which rules out Stage II. It is red rather than purple, so a deep "
        "tissue injury is unlikely.",
    ],
    "Stage II": [
        "It's Stage II. The edges are a little rough. The surface is a little rough.",
        "### Assessment\n- **Wound bed:** The wound bed is pink, free of slough.\n"
        "- **Edges:** distinct\n\nThis is consistent with a **Stage 2** pressure injury.",
        "A medium-sized sore. Unlike Stage III, it shows no fat. Stage IV would show bone.",
        "A pink sore with no signs of slough or of full-thickness loss. Turn every 2 hours.",
        "There is no yellow slough, black eschar or exposed fat in the glistening bed.",
    ],
    "Stage III": [
        "It's a Stage III pressure injury. It's red and deep. The edges are irregular.",
        "Yellow fat fills a crater. The surrounding skin is intact. Bone is not visible.",
        "A crater with rolled edges, surrounded by intact skin. The periwound skin is intact.",
        "The crater is not deep enough to reach muscle, so it is Stage III and not Stage IV.",
        "Fat shows in the crater. Stage IV involves exposed bone, which is not seen here.",
        "The absence of exposed bone, tendon, or muscle in this red crater supports Stage III.",
        "Red granulation fills it. Exposed bone or tendon is not evident.",
    ],
    "Stage IV": [
        "This Stage IV wound shows deep tissue loss, with white tendon at its base.",
        "Bone lies in the crater, which is beyond Stage III. Stage III wounds do not expose bone.",
    ],
    "Unstageable": [
        "It is unstageable: black eschar covers the heel. Underneath, it may be Stage III or IV."
    ],
    "Deep tissue injury": ["A maroon patch lies under intact skin, consistent with a DTI."],
}


@pytest.mark.parametrize(
    ("label", "text"), [(label, text) for label, texts in SOUND.items() for text in texts]
)
def test_a_sound_rationale_has_no_fault(label, text):
    assert rationale_faults(text, label, TASK) == []


@pytest.mark.parametrize(
    ("ending", "fault"),
    [
        ("This is a Stage II pressure injury.", "concludes Stage II"),
        ("A stage 2 ulcer on the heel.", "concludes Stage II"),
        ("It is Stage III.\n\n**Final answer:** Stage IV", "concludes Stage IV"),
        ("It is most likely a deep tissue injury.", "concludes Deep tissue injury"),
        ("The wound is unstageable.", "concludes Unstageable"),
        ("It is not Stage III.", "denies Stage III"),
        ("It is Stage II or III.", "hedges between Stage II and Stage III"),
        ("It is Stage III. It could also be Stage IV.", "hedges between Stage III and Stage IV"),
    ],
)
def test_a_conclusion_must_be_the_label(ending, fault):
    assert rationale_faults(f"{SEEN} {ending}", "Stage III", TASK) == [fault]


@pytest.mark.parametrize(
    "amount",
    [
        *("2 cm", "3x4 cm", "0.5-inch", "two centimetres", "5 mm", "30%", "size of a quarter"),
        *("38°c", "coin-sized", "half an inch", "2-3 cm", "3 x 4", "few millimeters", "1.5cm"),
    ],
)
def test_a_measurement_must_have_been_given(amount):
    text = f"{SEEN} I make it {amount} here."
    fault = f"states a measurement that nobody gave ({amount})"
    assert rationale_faults(text, "Stage II", TASK, "Aged 30, type 2 diabetes") == [fault]
    assert rationale_faults(text, "Stage II", TASK, f"Measured: {amount}.") == []


def test_a_given_measurement_may_be_reworded_but_not_changed():
    note = "Wound 3x4cm, 5 mm deep"
    text = "It is three centimetres by 4.0 cm, and 0.5 cm in depth."
    assert rationale_faults(text, "Stage III", TASK, note) == []
    assert rationale_faults("It is 5 cm long.", "Stage III", TASK, note)


@pytest.mark.parametrize(
    "text",
    [
        f"{SEEN} The edges are flat. {SEEN}",
        "It's a little red and it's not deep. It's not too deep.",
        "It's a red, raised, raised, raised, raised, rai",
        "It's a non-healing, non-healing, non-healing sore.",
        "The edges are irregular and irregular.",
        "It's pink. It's not white. It's not black. It's not brown. It's not blue.",
        "The sore has a pink, moist bed and flat edges. It has flat edges and a moist, pink bed.",
        "- Pink moist bed without slough\n- Pink moist bed without slough",
    ],
)
def test_repetition_is_a_fault(text):
    assert rationale_faults(text, "Stage II", TASK) == ["repeats itself"]


@pytest.mark.parametrize(
    ("label", "text", "phrase"),
    [
        ("Stage IV", "It's a little red and it's not deep.", "not deep"),
        ("Stage IV", "The edges are pink, but it isn't too deep.", "not too deep"),
        ("Stage III", "The skin appears to be intact and red.", "skin appears to be intact"),
        ("Stage III", "There is no odour, but bone is clearly exposed.", "bone is clearly exposed"),
        ("Stage II", "- **Depth:** Full-thickness loss", "full-thickness"),
        ("Stage I", "It's pinkish-red, deep, and has a rough surface.", "deep"),
        ("Stage I", "There is an open wound with red edges.", "open wound"),
    ],
)
def test_an_asserted_contradiction_is_quoted(label, text, phrase):
    assert rationale_faults(text, label, TASK) == [f'says "{phrase}", which doesn\'t fit {label}']


@pytest.mark.parametrize("label", TASK.categories, ids=lambda label: label.name)
def test_restating_or_reciting_observes_nothing(label):
    for text in (
        "",
        f"It's a {label.name} pressure injury.",
        f"Based on the image, this wound is classified as a {label.name} pressure ulcer.",
        f"{label.name}: {label.definition}.",
        label.guideline,
        f"{TASK.question} {label.name}.",
    ):
        assert "observes nothing in the photo" in rationale_faults(text, label.name, TASK)


@pytest.mark.parametrize("label", TASK.categories, ids=lambda label: label.name)
def test_a_label_agrees_with_its_own_definition(label):
    text = f"On the left heel, near its outer rim, I see {label.definition}."
    assert label.contradictions
    assert rationale_faults(text, label.name, TASK) == []


def test_a_refusal_is_no_rationale():
    faults = rationale_faults("I'm sorry, I can't help with medical images.", "Stage I", TASK)
    assert faults == ["declines to describe the photo"]


def test_hidden_thoughts_are_not_checked():
    assert rationale_faults(f"<think>It is Stage IV, 3 cm.</think>{SEEN}", "Stage II", TASK) == []


def test_an_unknown_label_is_refused():
    with pytest.raises(ValueError, match="Stage V"):
        rationale_faults(SEEN, "Stage V", TASK)


@given(st.text(), st.text())
def test_any_text_can_be_checked(text, note):
    assert all(rationale_faults(text, "Stage II", TASK, note))


@pytest.mark.parametrize("piece", ["no exposed bone, ", "1", "1 x ", "a", "3 cm. ", "stage 2 "])
def test_a_long_text_takes_linear_time(piece):
    text = piece * (50_000 // len(piece))
    started = time.process_time()
    rationale_faults(text, "Stage II", TASK, text)
    assert time.process_time() - started < 10
