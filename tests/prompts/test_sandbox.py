import pytest
from ftarm.core import Case, Photo, SettingsError
from ftarm.prompts import Prompts

CASE = Case(photo=Photo(digest="", jpeg=b""), note="Red")


@pytest.fixture
def fill(tmp_path, task):
    def fill(text, case=CASE):
        (tmp_path / "classify.jinja").write_text("{{ photo }}" + text)
        return str(Prompts(tmp_path).render("classify", task, case)).removeprefix("[photo ]")

    return fill


@pytest.mark.parametrize(
    "text",
    [
        "{{ 'x' * 300000 }}",
        "{{ 'x' * 99999999999 }}",
        "{{ [note] * 99999999999 }}",
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
        "{% set n = namespace(s=note) %}{% for a in range(99) %}{% set n.s = n.s ~ n.s %}"
        "{% endfor %}",
        "{% set n = namespace(s=9) %}{% for a in range(99) %}{% set n.s = n.s * n.s %}{% endfor %}",
        "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{m(50)}}",
        "{{ '%999999999999s' % note }}",
        "{{ '%*s' | format(99999999999, note) }}",
        "{{ note | indent(99999999999, true) }}",
        "{% set s = 'x' * 999999 %}{{ s.replace('x', s) }}",
        "{% set s = 'x' * 999999 %}{{ [s] | map('replace', 'x', s) | first }}",
    ],
)
def test_huge_or_endless_output_is_refused(fill, text):
    with pytest.raises(SettingsError, match=r"classify\.jinja, line 1: .*too much text"):
        fill(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{{ task.parse_file('task.json') }}", "unsafe"),
        ("{{ task.model_config }}", "unsafe"),
        ("{{ note.ljust(99999999999) }}", "unsafe"),
        ("{{ '{:99999999999}'.format(1) }}", "unsafe"),
        ("{{ 9 ** 9 ** 9 }}", r"can't use `\*\*`"),
        ("{% include note %}", "one name in quotes"),
        ("{% include '../other.jinja' %}", "is no template"),
        ("{% include 'classify.jinja' %}", "recursion"),
    ],
)
def test_a_template_reads_only_its_data(fill, text, cause):
    with pytest.raises(SettingsError, match=cause):
        fill(text)


def test_ordinary_jinja_works(fill):
    text = (
        "{% macro loud(word) %}{{ word.upper() }}{% endmacro %}{% set two = task.labels[:2] %}"
        "{% for one in two | reverse %}{{ loop.index }}={{ loud(one.name) }} {% endfor %}"
        "{% filter lower %}{{ two | map(attribute='name') | join('/') }}{% endfilter %}"
        "{% set end %} {{ note.replace('R', 'b') }}{{ '!' * 2 }}{% endset %}{{ end }}"
    )
    assert fill(text) == "1=STAGE II 2=STAGE I stage i/stage ii bed!!"


def test_a_note_stays_text_however_long(fill):
    note = "{{ 7 * 7 }}{% if %}" * 50_000
    assert fill("{% include 'context.jinja' %}", CASE.replace(note=note)) == f"Note: {note}"


def test_what_is_absent_is_empty(fill):
    assert fill("({{ location }})") == "()"
