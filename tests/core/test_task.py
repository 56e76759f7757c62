import pytest
from ftarm.core import Label


@pytest.mark.parametrize("value", ["2", "stage-2", "Stage_II", " STAGE\u00a02 ", "Stage Ⅱ", "２"])
def test_spellings_of_one_label_are_that_label(task, value):
    assert task.label_named(value).name == "Stage II"


@pytest.mark.parametrize("value", ["", "0", "-2", "2-3", "2.5", "Stage", "Stage 22"])
def test_near_misses_are_no_label(task, value):
    assert task.label_named(value) is None


def test_a_folder_name_from_macos_matches_its_accented_label(task):
    french = task.replace(labels=(Label(name="nécrose"), Label(name="sain")))
    assert french.label_named("Ne\u0301crose").name == "nécrose"
