"""The notes in these tables are model-written, in the styles of nurses' notes."""

import time
from itertools import pairwise

import pytest
from ftarm.agents.bedside import findings_in, informed, question_for
from ftarm.core.gates import Watched
from ftarm.core.note_reading import bare_answer, read_answer, suggests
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
            | Bone, tendon and muscle not visible | No bone felt, tendon not exposed
            | Muscle wasting. No bone felt. | Could not feel bone | Non-healing, no bone felt
            | Stage 3, no bone felt | Hx of diabetes, no tendon seen. No bone felt.
            | without evidence of exposed bone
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
            | Fluid-filled bulla | Vesicles on the heel | Skin not intact on sacrum
            | Is the skin intact? No | Skin intact: no
            | Periwound skin intact. Open area at centre.""",
        False: """Skin intact. | The skin is not broken | Red, but the skin is intact
            | no open areas | Skin is intact, redness does not blanch | No open wound
            | Red area on left heel, skin intact | Skin intact with non-blanching redness
            | Skin intact, no eschar or drainage | Intact skin. | Skin intact - no blister
            | Is the skin intact? Yes | Skin intact: yes | Skin intact today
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

MUST_NOT_LOWER = {
    "bone": """Down to muscle, no bone exposed. | Exposed Achilles tendon. No bone visible.
        | Tendon in wound bed, no exposed bone. | No bone felt, fascia at base.
        | Did not probe to bone as too painful. | Could not feel bone as wound packed.
        | Healing stage 4. Bone no longer exposed. | Exposed Achilles, no bone visible.
        | Bone was exposed last month. No bone felt today. | Bone no longer exposed
        | Wound not probed to bone, pt refused. | Did not probe to bone. | ?tendon. No bone felt.
        | No bone or tendon felt as patient moved | No bone or tendon seen except at the base
        | Known category IV, no bone visible | No bone felt, tendon/muscle at base
        | No exposed bone, tendon at base | No bone felt at last check
        | On arrival, no bone seen""",
    "fat": """Full thickness, no fat visible. | Healing stage 3, no fat visible.
        | Fat no longer visible | No fat visible, undermining 2cm | Down to muscle, no fat seen
        | No fat visible, wound packed | No fat visible, black eschar
        | No fat visible prior to surgery""",
    "broken": """Skin intact except for sacrum. | Skin warm, dry and intact except coccyx.
        | Skin intact apart from this. | Skin intact other than sacral ulcer.
        | Admitted with intact skin. | Skin intact on arrival. | Skin intact prior to surgery.
        | Skin intact at last check. | Sacral wound 4x3cm. Heels: skin intact.
        | No open areas on heels. | Skin intact distal to the ulcer.
        | Two ulcers with intact skin between. | Skin intact, fluid-filled bulla.
        | Skin intact, black eschar. | Skin intact but for the heel. | Skin intact 2/7.
        | No redness or open areas to buttocks | No open areas or blisters except coccyx
        | On arrival, skin intact | Heels checked, skin intact. | Edges rolled, skin intact.
        | Skin intact (heels) | Left hip - skin intact | Skin not broken on arrival
        | Skin intact at the edges | Margins: skin intact | Stage 2, skin intact""",
}

SUGGESTING = {
    "Deep tissue injury": """Suspected DTI. | DTI to left heel. | Possibly purple.
        | Non-blanchable purple area not present on admission. | Pt had fall, purple area to hip.
        | Hx of diabetes, purple heel. | Please review purple heel. | Skin intact, ?purple.
        | Purple discolouration noted yesterday. | Dusky | violaceous | Bruised | dark red
        | Skin intact, deep red, non-blanching, boggy and cool. | Blood blister | Two DTIs
        | Cannot rule out deep-tissue injury | No change in purple area | No pain, red/purple heel
        | Does not blanch, purple or maroon | No pain or heat in the purple area | Is it purple?
        | Not purple yesterday. Purple today. | No pain w/ purple heel""",
    "Unstageable": """Unstageable per TVN. | Necrotic, black. | eschar | Heel is black
        | 80% slough 20% eschar | Unable to see wound bed due to slough | Unable to stage
        | No slough, dry eschar | Black male, 80, black heel | Wound bed not visible""",
    None: """not purple | no eschar | Black male, 80 | Patient is Black | No black eschar
        | No odour, slough or eschar | No bruising or necrosis | DTI ruled out | Eschar: none
        | Hx of diabetes, no eschar | Outlined with a purple marker | Is it purple or maroon? No
        | No deep tissue injury | No purple/maroon areas | Depth is not obscured | Black foam
        | Does slough or eschar hide the depth of the wound? No""",
}


def rows(table):
    return [(key, note.strip()) for key, notes in table.items() for note in notes.split("|")]


def suggested_by(note):
    return {watched.name for watched in TASK.gates.watch if suggests(note, watched)}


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


@pytest.mark.parametrize(("word", "note"), rows(MUST_NOT_LOWER))
def test_a_qualified_or_contradicted_no_lowers_no_stage(word, note):
    assert read_answer(note, asking(word)) is None


@pytest.mark.parametrize(
    ("word", "plain"),
    [("bone", "No bone felt."), ("fat", "No fat visible."), ("broken", "Skin intact.")],
)
def test_an_idle_remark_leaves_a_plain_no_standing(word, plain):
    lost = [one for one in TASK.idle_notes if read_answer(f"{plain} {one}", asking(word)) is None]
    # A wound that is named may be open.
    assert lost == (["The wound was seen by the night nurse."] if word == "broken" else [])


def test_unless_voids_its_own_answer_but_never_the_suggested_wording():
    question = Question(
        ask="Is the leaf wet with dew?",
        if_yes=Answer(note="It is wet.", cues=("damp",)),
        if_no=Answer(note="It is dry.", unless=("dew",)),
    )
    readings = {
        "Not damp. Dew at the tip.": None,
        "Maybe dew. Not damp.": None,
        "Not damp. No dew.": False,
        "It is dry. Dew at the tip.": False,
        "Is the leaf wet with dew? No": False,
        "Damp. Dew at the tip.": True,
    }
    assert {note: read_answer(note, question) for note in readings} == readings


@pytest.mark.parametrize(("category", "note"), rows(SUGGESTING))
def test_a_danger_word_counts_unless_plainly_negated(category, note):
    assert suggested_by(note) == ({category} if category else set())


def test_of_the_tasks_own_notes_only_those_with_its_flag_suggest_a_category():
    answers = [answer for one in TASK.questions for answer in (one.if_yes, one.if_no)]
    notes = [*TASK.idle_notes, *TASK.idle_locations, *(answer.note for answer in answers)]
    assert {note: found for note in notes if (found := suggested_by(note))} == {
        asking("purple").if_yes.note: {"Deep tissue injury"},
        asking("hide").if_yes.note: {"Unstageable"},
    }


def test_a_category_is_suggested_by_its_name_spellings_and_cues_but_not_its_codes():
    rot = Watched(name="Rot", spellings=("blight",), codes=("r",), cues=("mou?ldy",), message="!")
    notes = ["Rot?", "Blight last year", "Mouldy", "R leaf", "Carrot", "No rot or blight"]
    assert [suggests(note, rot) for note in notes] == [True] * 3 + [False] * 3


def test_purple_skin_moves_no_stage_and_favours_a_deep_tissue_injury():
    found = findings_in("Purple, and does not blanch.", TASK)
    even = informed({"Stage I": 0.5, "Deep tissue injury": 0.5}, found[:1], TASK)
    assert even["Stage I"] == pytest.approx(0.5)
    assert informed(even, found[1:], TASK)["Deep tissue injury"] > 0.9
    stages = {"Stage I": 0.9, "Stage II": 0.1}
    assert informed(stages, found[1:], TASK) == pytest.approx(stages)


def test_a_clear_stage_one_is_asked_about_blanching_and_then_colour():
    clear = {"Stage I": 0.99, "Stage II": 0.01}
    assert question_for(TASK, clear) == asking("blanch")
    assert question_for(TASK, clear, findings_in("Non-blanching", TASK)) == asking("purple")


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
    assert suggested_by(note) <= {watched.name for watched in TASK.gates.watch}


@pytest.mark.parametrize("piece", ["no bone felt, ", "is not ", "a", "bone felt? no ", "x: ", "? "])
def test_a_long_note_takes_linear_time(piece):
    started = time.process_time()
    read_answer(piece * (50_000 // len(piece)), asking("bone"))
    assert time.process_time() - started < 10


@pytest.mark.parametrize("piece", ["no eschar, ", "no tendon or ", "a-", "no ", "skin intact, "])
def test_a_long_note_is_searched_for_mentions_in_linear_time(piece):
    note = "Skin intact. No bone felt. " + piece * (30_000 // len(piece))
    started = time.process_time()
    findings_in(note, TASK)
    suggested_by(note)
    assert time.process_time() - started < 10
