import pytest
from ftarm.backbones import ScriptedBackbone
from ftarm.core import Case, Label, SettingsError, Task
from ftarm.graphs import assess, load
from ftarm.intake import read_photo
from ftarm.prompts import Prompts, load_task
from intake_sets import mosaic

CASE = Case(photo=read_photo(mosaic(1)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_folder_overrides_only_its_own_files(tmp_path, task, encoding):
    (tmp_path / "answer.jinja").write_text("Wähle.\r\n", encoding=encoding)
    ours, theirs = (
        str(one.render("classify", task, CASE)) for one in (Prompts(), Prompts(tmp_path))
    )
    assert theirs == ours[: ours.index(task.question)] + "Wähle."


def test_a_part_without_its_last_line_break_keeps_its_line(tmp_path, task):
    (tmp_path / "context.jinja").write_text("Mine.")
    assert f"Mine.\n{task.question}" in str(Prompts(tmp_path).render("classify", task, CASE))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("clasify", "x", "clasify.jinja: this is no template"),
        ("classify", "\n{% if %}", "classify.jinja, line 2"),
        ("classify", "{{ photo }}{{ nope }}", "'nope' is undefined"),
        ("classify", "{{ photo }}{{ task.__class__.__mro__ }}", "unsafe"),
        ("classify", "{{ photo }}{{ 1 + note }}", "can't be filled in"),
        ("classify", "Which stage?", "doesn't show the photo"),
    ],
)
def test_a_faulty_template_is_named(tmp_path, task, name, text, cause):
    (tmp_path / f"{name}.jinja").write_text(text)
    with pytest.raises(SettingsError, match=cause):
        Prompts(tmp_path).render("classify", task, CASE)


@pytest.mark.parametrize("mode", ["cot", "arm"])
def test_another_tasks_prompts_say_nothing_of_wounds(mode):
    labels = (Label(name="cat"), Label(name="dog"))
    pets = Task(
        name="pets", persona="You are a vet.", subject="pet", question="Which?", labels=labels
    )
    graph = load(mode=mode, task=pets, backbone=ScriptedBackbone(["cat"], ["It barks."]))
    words = " ".join(call.prompt for call in assess(graph, CASE.photo).calls).lower()
    assert "dog" in words
    assert not [word for word in ("wound", "stage", "injury", "skin") if word in words]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name: [", "not valid YAML"),
        ("name: x", "persona: Field required"),
        (
            "{name: x, persona: p, subject: s, question: q, labels: [{name: A-1}, {name: a_1}]}",
            "names both",
        ),
    ],
)
def test_a_faulty_task_file_is_named(tmp_path, text, cause):
    (tmp_path / "task.yaml").write_text(text)
    with pytest.raises(SettingsError, match=f"(?s)task.yaml.*{cause}"):
        load_task(tmp_path / "task.yaml")
