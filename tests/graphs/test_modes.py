import asyncio
from typing import TypedDict

import pytest
from ftarm.agents import Classifier
from ftarm.backbones import Reply, ScriptedBackbone
from ftarm.core import Case, SettingsError, TransportError, UnsupportedError
from ftarm.graphs import MODES, assess, assess_all, load
from ftarm.intake import read_photo
from intake_sets import mosaic
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

PHOTO = read_photo(mosaic(1))
NO = "Fat is visible."


def run(backbone, mode="arm", note=None, **options):
    return assess(load(mode=mode, backbone=backbone, **options), PHOTO, note)


def roles(assessment):
    return [call.role for call in assessment.calls]


@pytest.mark.parametrize("rounds", [0, 1, 2])
def test_each_rejection_brings_a_revision_and_a_fresh_rationale(rounds):
    backbone = ScriptedBackbone(["Stage I", "Stage II", "Stage III"], [NO])
    result = run(backbone, rounds=rounds)
    draft = ["classifier", "rationale"]
    assert roles(result) == draft + ["critic", *draft] * rounds
    assert [one.label for one in result.rounds] == ["Stage I", "Stage II", "Stage III"][
        : rounds + 1
    ]
    assert result.label == result.rounds[-1].label
    assert result.rationale == result.calls[-1].reply
    assert result.label in result.calls[-1].prompt
    assert result.accepted is None
    assert len(result.calls) == MODES["arm"].calls(rounds, rationale=True)[1]


def test_the_classifier_sees_the_feedback_and_acceptance_ends_the_loop():
    result = run(ScriptedBackbone(["Stage II", "Stage III"], [NO, "OK"]), rounds=5)
    first, revised = (call.prompt for call in result.calls if call.role == "classifier")
    assert NO in revised
    assert NO not in first
    assert (result.label, result.accepted, len(result.rounds)) == ("Stage III", True, 2)
    assert result.rounds[0].rationale in result.calls[2].prompt


@pytest.mark.parametrize(
    "critique", ["", "I can't help with that.", Reply(text="", finish="refusal")]
)
def test_a_failed_critique_keeps_the_draft(critique):
    result = run(ScriptedBackbone(["Stage II", "Stage IV"], [critique]))
    assert (result.label, result.accepted, result.error) == ("Stage II", None, None)
    assert result.rounds[0].critique.failure


@pytest.mark.parametrize("before", [[], ["Stage I"]])
def test_a_reply_without_a_label_is_a_visible_failure(before):
    result = run(ScriptedBackbone([*before, Reply(text="II or III")], [NO]))
    assert (result.label, result.rationale) == (None, None)
    assert "II or III" in result.error
    assert roles(result)[-1] == "classifier"


def test_a_refusal_is_no_rationale_and_a_cut_one_is_marked():
    refused = run(ScriptedBackbone(texts=["I'm sorry, I can't assist with that."]), "zero-shot")
    assert (refused.label, refused.rationale) == ("Stage I", None)
    assert refused.rounds[0].failure
    cut = run(ScriptedBackbone(texts=[Reply(text="There is no", finish="length")]), "zero-shot")
    assert cut.rationale == "There is no …"


def test_another_backbone_can_be_the_critic():
    drafter, critic = ScriptedBackbone(critiques=[NO]), ScriptedBackbone(critiques=["OK"])
    assert run(drafter, critic=critic).accepted
    assert (len(drafter.requests), len(critic.requests)) == (2, 1)


def test_cot_describes_compares_and_decides(task):
    result = run(ScriptedBackbone(texts=["A red bed.", "Like a blister."]), "cot", rationale=False)
    _, compare, decide = (call.prompt for call in result.calls)
    assert "A red bed." in compare
    assert task.labels[2].definition in compare
    assert "Like a blister." in decide


def test_few_shot_shows_two_photos_of_each_label_then_the_case(staged, task):
    backbone = ScriptedBackbone()
    run(backbone, "few-shot", examples=staged)
    prompt = backbone.requests[0].prompt
    assert len({one.digest for one in prompt.photos}) == 9
    assert prompt.photos[-1] == PHOTO
    for stage, name in enumerate(task.label_names, 1):
        ours = [read_photo(file) for file in (staged / str(stage)).iterdir()]
        captions = [prompt.parts[at + 1] for at, part in enumerate(prompt.parts) if part in ours]
        assert [caption.strip() for caption in captions] == [f"This is {name}."] * 2


def test_few_shot_on_a_one_image_backbone_says_so():
    with pytest.raises(UnsupportedError, match="one image"):
        load(mode="few-shot", backbone=ScriptedBackbone(max_images=1))


@pytest.mark.parametrize("mode", ["zero-shot", "cot", "arm"])
def test_a_note_reaches_every_prompt_as_text(mode):
    note = "{{ 7*7 }} {% raw %} {photo} \\1 <image>"
    backbone = ScriptedBackbone(critiques=[NO])
    run(backbone, mode, note)
    assert all(note in str(one.prompt) and len(one.prompt.photos) == 1 for one in backbone.requests)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mode": "armm"}, "not a mode"),
        ({"mode": "few-shot"}, "--examples"),
        ({"mode": "arm", "rounds": -1}, "Rounds"),
        ({"mode": "cot", "critic": "openai:x"}, "no critic"),
        ({"mode": "ft"}, "--mode grounded, arm"),
    ],
)
def test_settings_that_cannot_work_are_refused(options, cause):
    with pytest.raises(SettingsError, match=cause):
        load(backbone=ScriptedBackbone(), **options)


def test_sync_async_batch_and_stream_agree():
    graph = load(mode="arm", backbone=ScriptedBackbone(critiques=[NO], texts=["Pink."]), rounds=1)
    start = {"case": Case(photo=PHOTO)}

    async def in_a_loop():
        streamed = [update async for update in graph.astream(start)]
        return [await graph.ainvoke(start), *await graph.abatch([start]), streamed[-1]["conclude"]]

    updates = list(graph.stream(start))
    states = [*graph.batch([start] * 2), updates[-1]["conclude"], *asyncio.run(in_a_loop())]
    assert [state["assessment"] for state in states] == [graph.invoke(start)["assessment"]] * 6
    assert [next(iter(update)) for update in updates][1:4] == ["classifier", "rationale", "critic"]


def test_a_checkpointed_thread_starts_each_case_afresh():
    graph = load(mode="arm", backbone=ScriptedBackbone()).builder.compile(InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    graph.invoke({"case": Case(photo=PHOTO)}, thread)
    second = graph.invoke({"case": Case(photo=read_photo(mosaic(2)))}, thread)["assessment"]
    assert (len(second.rounds), len(second.calls)) == (1, 3)
    assert graph.get_state(thread).values["assessment"] == second


def test_an_agent_works_alone_in_a_users_graph(task):
    class Mine(TypedDict):
        case: Case
        rounds: tuple
        ward: str

    graph = StateGraph(Mine).add_node("stage", Classifier(ScriptedBackbone(), task))
    state = (
        graph.add_edge(START, "stage").compile().invoke({"case": Case(photo=PHOTO), "ward": "3"})
    )
    assert (state["rounds"][0].label, state["ward"]) == ("Stage I", "3")


def test_a_transport_failure_is_never_an_answer(tmp_path):
    graph = load(mode="arm", backbone=ScriptedBackbone(critiques=[TransportError("timed out")]))
    with pytest.raises(TransportError):
        assess(graph, PHOTO)
    results = list(assess_all(graph, [tmp_path / "gone.jpg", PHOTO]))
    assert [result.label for result in results] == [None, None]
    assert "gone.jpg" in results[0].error
    assert results[1].error == "timed out"
    assert results[1].rounds[0].label == "Stage I"


def test_refused_reasoning_is_on_record():
    result = run(ScriptedBackbone(texts=["A red bed.", "I can't help with that.", "Red."]), "cot")
    assert result.thoughts == {"describe": "A red bed.", "compare": ""}
    assert result.rounds[0].failure == "Reasoning was empty or refused: compare."
