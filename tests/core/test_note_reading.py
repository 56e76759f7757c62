"""The notes in these tables are model-written, in the styles of nurses' notes."""

import time
from itertools import pairwise

import pytest
from ftarm.core.note_reading import bare_answer, read_answer
from ftarm.core.question import Answer, Question
from ftarm.prompts import load_task
from hypothesis import given
from hypothesis import strategies as st

TASK = load_task("pressure-stages")

NOTES = {
    "bone": {
        True: """Bone is felt. | bone palpable | Probes to bone. | probe to bone positive
            | Exposed tendon at the base | I can feel bone | Is bone felt? Yes | Bone felt: yes
            | Q: Is bone, tendon or muscle seen or felt? A: yes | No fever. Bone is clearly visible.
            | No odour, but bone is exposed | Surrounding skin intact, bone felt
            | Bone felt, possible osteomyelitis | No odour noted, bone visible | Yes, bone is felt
            | Not painful and bone is felt | Non-healing wound with exposed bone""",
        False: """no bone felt | bone is not palpable | Bone isn't visible. | can't feel bone
            | probe to bone negative | Does not probe to bone | No exposed bone, tendon or muscle
            | No muscle, tendon or bone visible | Is bone felt? No | Q: Is bone felt? A: no
            | Is bone, tendon or muscle seen or felt?\nNo, it isn't. | Exposed bone: none
            | Bone was exposed last month. No bone felt today. | without evidence of exposed bone
            | Bone exposed - no | Bone felt:\nno | Bone felt on probing: no
            | bone not felt | Neither bone nor tendon is visible
            | Bone can't be felt | No bone or tendon exposed | Bone/tendon visible: N""",
        None: """unable to tell if bone is felt | bone felt? | risk of exposed bone | over the bone
            | bony prominence | type 2 diabetes | ?bone felt | Sacrum, ? exposed bone
            | Bone may be exposed | Possibly exposed bone | Bone felt, I think | Bone felt (maybe)
            | History of exposed bone | Bone was visible last week | Bone is felt. No bone felt.
            | No tendon visible | Is bone felt? No idea | Is bone felt? Yes, I think
            | Monitor for exposed bone | Cannot rule out exposed bone | Bone felt: n/a
            | No bone visible due to slough | Bone palpable under intact skin | Bone felt: Y/N
            | Visible muscle wasting | Bone seen on x-ray | Redness over the bone is visible
            | Is bone not felt? Yes | I don't think bone is felt | Probe to bone not done
            | Exposed bone on the other heel | Bone felt but not sure | Bone felt: | Yes
            | Probable exposed bone | Is there a risk of exposed bone? Yes | Will probe to bone
            | No bone visible, unable to tell if bone is felt | Exposed bone is unlikely
            | Bone visible, no | Muscle felt firm | Bone exposed and odour absent
            | Bone felt odour: no | No tendon, bone visible""",
    },
    "blanch": {
        True: """It blanches. | blanchable erythema | Blanching: yes | Redness fades when pressed
            | Does it blanch? Yes it does | When pressed, it blanches | Not painful, blanches""",
        False: """non-blanching | Nonblanchable redness | non blanching | doesn't blanch
            | blanching: no | No, it does not blanch | Does the redness blanch? No | doesnt blanch
            | No longer blanches | Blanching absent | Stays red when pressed | won't blanch
            | Skin intact, no blanching | Blanched yesterday but does not blanch now""",
        None: """check whether it blanches | Blanching not assessed | Did not check blanching
            | Surrounding redness blanches | Periwound red, blanchable | partially blanching
            | Blanch test negative | No non-blanching redness | It blanched yesterday
            | Seems to blanch | blanching/non-blanching | Hard to see blanching on dark skin""",
    },
    "broken": {
        True: """Skin is broken | Open wound on the heel | Intact blister | skin not intact
            | Is the skin intact? No | Skin intact: no
            | Periwound skin intact. Open area at centre.""",
        False: """Skin intact. | The skin is not broken | Red, but the skin is intact
            | no open areas
            | Is the skin broken or blistered? No | No, the skin is intact | Skin intact, no blister
            | Skin warm, dry and intact | Skin is not broken or blistered""",
        None: """periwound skin intact | surrounding skin is intact | Peri-wound skin intact
            | The skin around the wound is intact | Skin intact elsewhere | Skin otherwise intact
            | Surrounded by intact skin | The rest of the skin is intact | No blister
            | Periwound: skin intact | Dressing intact | Keep the skin intact
            | Periwound pink, skin intact
            | Skin intact with a blister | Skin was intact on admission | Intact skin around it
            | Deep crater. Skin intact. | Left heel skin intact | Wound edges: intact skin
            | Is the skin intact or broken? Yes | Her husband has an open wound""",
    },
    "fat": {
        True: "Fat is visible | Yellow slough in the bed | 30% slough | Granulating well"
        "| Fat visible but bone not felt",
        False: "No fat visible | no fat or slough | Is fat, granulation or slough visible? No",
        None: """No slough | 0% slough | Low fat diet | Slough: none | Not covered with slough
            | Slough removed | Slough was debrided
            | slough-free | Slough is not visible | No odour, slough or eschar""",
    },
    "purple": {
        True: "Dark purple area on the heel | Looks maroon | Blood-filled blister",
        False: "Red, not purple | No purple or maroon discolouration | Is it purple or maroon? No",
        None: "Outlined with a purple marker | Watch for purple discolouration | No blood blister",
    },
    "hide": {
        True: "Eschar hides the depth | Wound bed obscured by slough | Covered with black eschar",
        False: "Slough doesn't hide the depth | Depth is not obscured | No slough or eschar",
        None: "Some slough at the edge | Partly covered with slough | 20% covered with slough",
    },
}


def asking(word):
    return next(question for question in TASK.questions if word in question.ask)


@pytest.mark.parametrize(
    ("word", "note", "answer"),
    [
        (word, note.strip(), answer)
        for word, table in NOTES.items()
        for answer, notes in table.items()
        for note in notes.split("|")
    ],
)
def test_a_note_answers_only_what_it_plainly_says(word, note, answer):
    assert read_answer(note, asking(word)) is answer


@pytest.mark.parametrize("question", TASK.questions, ids=lambda question: question.ask)
def test_the_suggested_notes_and_the_repeated_question_are_understood(question):
    assert read_answer(question.if_yes.note, question) is True
    assert read_answer(question.if_no.note, question) is False
    assert read_answer(f"{question.ask} Yes.", question) is True
    assert read_answer(f"Q: {question.ask}\nA: no", question) is False
    assert read_answer(question.ask, question) is None


def test_a_suggested_note_answers_another_question_only_where_that_follows():
    implied = {
        (answer.note, other.ask)
        for question in TASK.questions
        for answer in (question.if_yes, question.if_no)
        for other in TASK.questions
        if other is not question and read_answer(answer.note, other) is not None
    }
    assert implied == {(asking("hide").if_yes.note, asking("fat").ask)}


@pytest.mark.parametrize("note", [*TASK.idle_notes, *TASK.idle_locations])
def test_an_idle_note_answers_nothing(note):
    assert {read_answer(note, question) for question in TASK.questions} == {None}
    assert bare_answer(note) is (False if note == "No." else None)


def test_neighbouring_stages_have_a_question_whose_answers_part_them():
    for pair in pairwise(TASK.label_names):
        question = max(TASK.questions, key=lambda one: one.parts(*pair))
        for answer, ruled_out in zip((question.if_yes, question.if_no), pair, strict=True):
            assert answer.odds.keys() & set(pair) == {ruled_out}


def test_another_task_brings_its_own_words():
    question = Question(
        ask="Is the leaf wet?",
        if_yes=Answer(note="It is wet.", cues=("(?i)leaf (is )?DAMP",)),
        if_no=Answer(note="It is dry.", cues=("does not drip",)),
    )
    notes = ["The leaf is damp", "leaf is not damp", "It doesn't drip", "It isn't dry", "Bone felt"]
    assert [read_answer(note, question) for note in notes] == [True, False, False, True, None]


@pytest.mark.parametrize(
    ("answer", "notes"),
    [
        (True, ["Yes.", "y", " YES! ", "yes it does", "Yes, it is.", "**Yes**"]),
        (False, ["no", "N", "No, it isn't", "Nope.", "No. It doesn’t."]),
        (None, ["", "yes?", "No fever", "yes and no", "Yes, it isn't", "No idea", "n/a", "y/n"]),
    ],
)
def test_a_bare_answer_is_the_whole_note(answer, notes):
    assert [bare_answer(note) for note in notes] == [answer] * len(notes)


@given(st.text())
def test_any_text_can_be_read(note):
    assert {read_answer(note, asking("bone")), bare_answer(note)} <= {True, False, None}


@pytest.mark.parametrize("piece", ["no bone felt, ", "is not ", "a", "bone felt? no ", "x: ", "? "])
def test_a_long_note_takes_linear_time(piece):
    started = time.process_time()
    read_answer(piece * (50_000 // len(piece)), asking("bone"))
    assert time.process_time() - started < 10
