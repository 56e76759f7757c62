import pytest
from ftarm.core import FolderError, SettingsError
from ftarm.prompts import TEMPLATES, Prompts, check_prompts, copy_templates
from ftarm.prompts.template_files import BUILT_IN


def found(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.jinja").write_text(text)
    return [
        (fault.severity, fault.message.removeprefix(f"{folder}/"))
        for fault in check_prompts(folder)
    ]


@pytest.mark.parametrize("task", ["pressure-stages", "wound-types"])
def test_a_copy_is_complete_and_faultless(tmp_path, task):
    names = {file.name for file in copy_templates(tmp_path)}
    assert names == {file.name for file in BUILT_IN.iterdir()}
    assert check_prompts(tmp_path, task) == []
    assert Prompts(tmp_path).digest == Prompts().digest


def test_a_copy_never_overwrites(tmp_path):
    (tmp_path / "revise.jinja").write_text("Mine")
    with pytest.raises(FolderError, match=r"revise\.jinja exists"):
        copy_templates(tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["Mine"]
    assert copy_templates(tmp_path, "answer.jinja") == [tmp_path / "answer.jinja"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{{ locaton }}", "'locaton' is undefined. Did you mean 'location'?"),
        ("{{ task.persna }}", "Did you mean 'persona'?"),
        ("{{ task['persna'] }}", "Did you mean 'persona'?"),
        ("{% for one in task.labels | reverse %}{{ one.nmae }}{% endfor %}", "mean 'name'?"),
        ("{% for one in examples %}{{ one.lable }}{% endfor %}", "Did you mean 'label'?"),
        ("{% for one in examples %}{{ loop.lsat }}{% endfor %}", "Did you mean 'last'?"),
        ("{% set one = task.labels[0] %}{{ one.definitoin }}", "Did you mean 'definition'?"),
        ("{{ task.labels | map(attribute='nme') | join }}", "Did you mean 'name'?"),
        ("{{ notes | default('none') }}", "Did you mean 'note'?"),
        ("{{ note | uper }}", "Did you mean 'upper'?"),
        ("{{ feedback }}", "classify.jinja doesn't get it."),
        ("{% include 'contxt.jinja' %}", "Did you mean 'context.jinja'?"),
        ("{% include 'classify.jinja' %}", "includes itself."),
        ("{{ task.parse_file('x') }}", "may only read data."),
        ("{note}", "Did you mean {{ note }}?"),
    ],
)
def test_a_mistake_is_found_in_a_branch_that_no_sample_takes(tmp_path, text, cause):
    template = "{{ photo }}\n{% if note == 'rare' %}\n" + text + "\n{% endif %}"
    [(_, message)] = found(tmp_path, classify=template)
    assert message.startswith("classify.jinja, line 3: ")
    assert message.endswith(cause)


def test_every_fault_is_reported_once(tmp_path):
    for stray in ("critique.txt", "critique.jinja.txt", "README.md", ".DS_Store"):
        (tmp_path / stray).write_text("{{ photo }}")
    (tmp_path / "describe.jinja").write_text("{{ photo }}", encoding="utf-16")
    faults = found(
        tmp_path,
        answer="{{ task.qestion }}\n{{ fto }}",
        rationale="\n\n{% if %}",
        revise="{{ photo }}{{ note }}",
        few_shot="{{ examples }}{{ note }}",
    )
    places = {(severity, message.partition(":")[0]) for severity, message in faults}
    assert places == {
        ("error", "critique.jinja.txt"),
        ("error", "critique.txt"),
        ("fatal", "describe.jinja, line 1"),
        ("fatal", "rationale.jinja, line 3"),
        ("fatal", "answer.jinja, line 1"),
        ("fatal", "answer.jinja, line 2"),
        ("error", "revise.jinja, line 1"),
        ("fatal", "few_shot.jinja, line 1"),
    }
    assert len(faults) == len(places)
    assert all(text.endswith("'critique.jinja'?") for _, text in faults if "critique" in text)


def test_a_photo_that_is_shown_only_with_a_note_is_a_fault(tmp_path):
    [(severity, message)] = found(tmp_path, classify="{% if note %}{{ photo }}{% endif %}")
    assert (severity, "doesn't show the photo" in message) == ("fatal", True)


def test_a_part_may_ask_what_it_has(tmp_path):
    assert not found(tmp_path, answer="{% if feedback is defined %}{{ feedback }}{% endif %}")


def test_a_run_stops_at_a_fatal_fault_and_warns_once_of_the_others(tmp_path, task, capsys):
    (tmp_path / "context.jinja").write_text("")
    (tmp_path / "critique.txt").write_text("")
    for _ in range(2):
        Prompts(tmp_path).check(task)
    stray, dropped = capsys.readouterr().err.splitlines()
    assert "critique.txt: this is no template" in stray
    assert "context.jinja, line 1: it leaves out the note" in dropped
    (tmp_path / "context.jinja").write_text("{% if false %}{{ nte }}{% endif %}")
    with pytest.raises(SettingsError, match="Did you mean 'note'"):
        Prompts(tmp_path).check(task)


def test_each_prompt_uses_what_it_is_said_to_need():
    for name, template in TEMPLATES.items():
        sources = "".join(map(Prompts().source, Prompts().with_includes(name)))
        assert all(variable in sources for variable in template.needs)
