import json
from pathlib import Path

import pytest
import typer
from ftarm.cli.data import app
from ftarm.cli.label_map import parse_label_map
from ftarm.core import FolderError
from intake_sets import colour_encoder, flipped, mosaic, save
from typer.testing import CliRunner


@pytest.fixture(autouse=True)
def encoder(monkeypatch, tmp_path):
    colour_encoder(monkeypatch, tmp_path / "cache")


@pytest.fixture
def photos(tmp_path):
    for name, picture in (("a", 1), ("<b>", flipped(1)), ("c", 2), ("d", 3)):
        save(tmp_path / f"set/{name}.png", picture)
    return tmp_path / "set"


def check(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_every_problem_is_reported_at_once(photos):
    (photos / "empty.png").touch()
    (photos / "set.csv").write_text(
        "image,label,patient,fold\ngone.png,1,,0\nempty.png,1,,0\n"
        "a.png,1,,0\n<b>.png,2,,1\nc.png,2,p,0\nd.png,burn,p,2"
    )
    result = check(photos / "set.csv", "--json")
    report = json.loads(result.stdout)
    problems = "\n".join(report.pop("problems"))
    assert result.exit_code == 1
    assert report == {
        "photos": 4,
        "labels": {"Stage I": 1, "Stage II": 2},
        "duplicates": [[str(photos / "a.png"), str(photos / "<b>.png")]],
    }
    for problem in (
        "'gone.png' is not in",
        "the file is empty",
        "'burn' is not a label",
        "conflicting labels: a.png (Stage I), <b>.png (Stage II)",
        "folds: a.png (fold 0), <b>.png (fold 1)",
        "folds: c.png (fold 0), d.png (fold 2)",
    ):
        assert problem in problems


def test_unlabelled_photos_get_a_private_contact_sheet_outside_their_folder(photos):
    result = check(photos)
    sheet = Path(result.stderr.strip().partition(": ")[2])
    assert result.exit_code == 0
    assert "Groups of twins: 1 (2 photos)" in result.stdout
    assert sheet.read_text().count("<img") == 2
    assert "&lt;b&gt;.png" in sheet.read_text()
    assert sheet.stat().st_mode & 0o077 == 0
    assert len(list(photos.iterdir())) == 4


def test_a_sheet_replaces_only_a_sheet(photos, tmp_path):
    for _ in range(2):
        assert check(photos, "--sheet", tmp_path / "twins.html").exit_code == 0
    (tmp_path / "twins.html").write_text("mine")
    for file, cause in (("twins.html", "exists"), ("set/a.html", "data folder"), ("a.png", "html")):
        with pytest.raises(FolderError, match=cause):
            check(photos, "--sheet", tmp_path / file)
    assert (tmp_path / "twins.html").read_text() == "mine"


def test_task_and_map_decide_the_labels_and_twins_across_splits_are_counted(tmp_path):
    save(tmp_path / "set/train/D/a.png", 1)
    save(tmp_path / "set/test/leg/a.png", 1)
    output = check(tmp_path / "set", "--task", "wound-types", "--map", "leg=venous").stdout
    assert "diabetic: 1\n  venous: 1" in output
    assert "train, valid or test splits: 1." in output


def test_lookalikes_are_a_warning_and_not_one_giant_group(tmp_path):
    for number in range(24):
        save(tmp_path / f"set/{number}.png", mosaic(0).resize((96 + number, 96)))
    report = json.loads(check(tmp_path / "set", "--json").stdout)
    assert report["duplicates"] == []
    assert "look alike" in report["problems"][-1]


@pytest.mark.parametrize("pairs", [["0"], ["0="], ["0=Stage I", "0=Stage II"]])
def test_a_malformed_map_is_refused(pairs):
    with pytest.raises(typer.BadParameter):
        parse_label_map(pairs)
