import json
from collections import Counter

import pytest
from ftarm.core import DataError, Label
from ftarm.intake import read_photo, read_set
from ftarm.intake.formats import list_set
from ftarm.intake.given_groups import given_groups
from ftarm.intake.labels import resolve_classes
from ftarm.prompts import load_task
from intake_sets import STAGES, mosaic, save


def draw(folder, *names):
    for seed, name in enumerate(names):
        save(folder / name, seed)
    return folder


def labels(samples):
    return [sample.label for sample in samples]


def test_class_folders_are_one_label_however_spelt_and_wherever_nested(tmp_path, task):
    names = ["test/1/a.png", "train/Stage_I/test.png", "train/stage-1/p/a.png", "val/Stage 2/a.png"]
    draw(tmp_path / "archive", *names, "../__MACOSX/1/a.png")
    samples = read_set(tmp_path, task)
    assert labels(samples) == ["Stage I"] * 3 + ["Stage II"]
    assert [sample.columns["split"] for sample in samples] == ["test", "train", "train", "val"]
    assert samples[0].digest == read_photo(mosaic(0)).digest


def test_files_that_are_not_photos_are_counted(tmp_path, task, capsys):
    draw(tmp_path, "1/a.png", "2/b.png")
    for name in ("1/scan.dcm", "1/.DS_Store", "1/Thumbs.db", "README.md"):
        (tmp_path / name).touch()
    assert len(read_set(tmp_path, task)) == 2
    assert capsys.readouterr().err == "Passed over files that are not photos: 1 .dcm.\n"


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["1/a.png", "loose.png"], r"loose\.png: the photo has no label"),
        (["1/a.png", "burn/a.png", "burn/b.png"], "and 1 more: 'burn' is not a label"),
        (["train/images/a.png"], "have no labels"),
        ([], "holds no photos"),
    ],
)
def test_a_folder_with_unlabelled_photos_is_refused(names, cause, tmp_path, task):
    with pytest.raises(DataError, match=cause):
        read_set(draw(tmp_path, *names), task)


@pytest.mark.parametrize(
    ("folders", "label_map"),
    [("0123", {}), ("012", {}), ("0123", {"0": "Stage I"}), ("123", {"1": "Stage II"})],
)
def test_numbers_that_could_be_shifted_are_refused(folders, label_map, tmp_path, task):
    with pytest.raises(DataError, match=r"shifted by one.*--map"):
        read_set(draw(tmp_path, *(f"{n}/a.png" for n in folders)), task, label_map)


def test_mapped_numbers_are_read(tmp_path, task):
    draw(tmp_path, *(f"{n}/a.png" for n in "0123"))
    assert labels(read_set(tmp_path, task, dict(zip("0123", STAGES, strict=True)))) == list(STAGES)
    with pytest.raises(DataError, match="mapped to 'Stage V'"):
        read_set(tmp_path, task, {"0": "Stage V"})


def test_a_task_that_counts_from_zero_needs_no_map(tmp_path, task):
    digits = task.replace(labels=(Label(name="0"), Label(name="1")))
    assert labels(read_set(draw(tmp_path, "0/a.png", "1/a.png"), digits)) == ["0", "1"]


def test_crops_of_one_photo_share_a_group(tmp_path, task):
    names = ["1/7_0.png", "1/7_1.png", "1/8_0.png", "2/7_0.png", "2/9_0.png"]
    groups = [sample.group for sample in read_set(draw(tmp_path, *names), task)]
    assert groups == ["1/7", "1/7", "1/8", "2/7", "2/9"]


@pytest.mark.parametrize(
    "stems",
    [
        ["1_1", "1_2", "1_3"],
        ["2_1", *(f"1_{n}" for n in range(13))],
        ["20240101_1", "20240101_2", "20240102_1"],
    ],
)
def test_photos_numbered_by_class_or_day_are_not_crops(stems, tmp_path, task):
    samples = read_set(draw(tmp_path, *(f"1/{stem}.png" for stem in stems)), task)
    assert {sample.group for sample in samples} == {None}


@pytest.fixture
def yolo(tmp_path):
    box, polygon = "0.5 0.5 0.2 0.2", "0 0 0 1 1 1"
    texts = [f"2 {box}\n2 {polygon}", f"1 {polygon}", f"0 {box}", f"0 {box}\n1 {box}", ""]
    draw(tmp_path / "train/images", *(f"{n}.png" for n in range(6)))
    (tmp_path / "train/labels").mkdir()
    for number, text in enumerate(texts):
        (tmp_path / f"train/labels/{number}.txt").write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("data.yaml", "names: [DTI, stage-4, stage-1]"),
        ("wounds.yml", "names: {2: stage-1, 0: DTI, 1: stage-4}"),
        ("classes.txt", "DTI\nstage-4\nstage-1\n"),
    ],
)
def test_yolo_ids_resolve_through_the_names_and_the_rest_is_counted(file, text, yolo, task, capsys):
    (yolo / file).write_text(text)
    assert labels(read_set(yolo, task)) == ["Stage I", "Stage IV"]
    notice = capsys.readouterr().err
    for part in ("4 of 6", "2 with no class", "1 with the class 'DTI'", "1 with several classes"):
        assert part in notice


def test_yolo_faults_are_refused(yolo, task):
    with pytest.raises(DataError, match=r"no data\.yaml"):
        read_set(yolo, task)
    (yolo / "data.yaml").write_text("names: [cat, dog, cow]")
    with pytest.raises(DataError, match="Left out 6 of 6"):
        read_set(yolo, task)
    (yolo / "data.yaml").write_text("names: [DTI, stage-4]")
    (yolo / "train/images/1.png").unlink()
    (yolo / "train/labels/2.txt").write_text("\n0 0.5")
    with pytest.raises(DataError) as error:
        read_set(yolo, task)
    error.match(r"0\.txt, line 1: the set has no name for class 2")
    error.match(r"1\.txt: its photo is missing")
    error.match(r"2\.txt, line 2: not a class id")


def write_coco(file, annotations):
    file.parent.mkdir(exist_ok=True)
    coco = {
        "images": [{"id": n, "file_name": f"{n}.png"} for n in range(3)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(["all", "3", "stage-1"])],
        "annotations": [{"image_id": i, "category_id": c} for i, c in annotations],
    }
    file.write_text(json.dumps(coco))


@pytest.mark.parametrize(
    "file", ["train/_annotations.coco.json", "annotations/instances_train.json"]
)
def test_coco_ids_resolve_through_the_names_and_the_rest_is_counted(file, tmp_path, task, capsys):
    draw(tmp_path / "train", "0.png", "1.png", "2.png", "unlisted.png")
    write_coco(tmp_path / file, [(0, 1), (1, 2), (2, 1), (2, 2)])
    assert labels(read_set(tmp_path, task)) == ["Stage III", "Stage I"]
    assert "2 of 4 photos: 1 with several classes; 1 with no class" in capsys.readouterr().err


def test_coco_faults_are_refused(tmp_path, task):
    write_coco(draw(tmp_path, "0.png", "1.png") / "set.json", [(0, 1), (1, 9), (8, 1)])
    with pytest.raises(DataError) as error:
        read_set(tmp_path, task)
    for cause in ("no category has the id 9", "no image has the id 8", r"'2\.png' is not in"):
        error.match(cause)


@pytest.mark.parametrize("form", ["object", "saved", "parquet", "hub"])
def test_a_dataset_is_read_through_its_class_names(form, tmp_path, task, monkeypatch):
    import datasets

    dataset = datasets.Dataset.from_dict(
        {"image": [mosaic(0), mosaic(1)], "label": [0, 1], "patient": ["a", None]}
    ).cast_column("label", datasets.ClassLabel(names=["stage-4", "stage-2"]))
    splits = datasets.DatasetDict(train=dataset)
    source = {"object": dataset, "hub": "hf:us/wounds"}.get(form, tmp_path)
    if form == "saved":
        splits.save_to_disk(tmp_path)
    elif form == "parquet":
        dataset.to_parquet(tmp_path / "train.parquet")
    monkeypatch.setattr(datasets, "load_dataset", {"us/wounds": splits}.get)
    first, second = read_set(source, task)
    assert [(s.label, s.group) for s in (first, second)] == [("Stage IV", "a"), ("Stage II", None)]
    assert second.case().photo == read_photo(mosaic(1))
    assert second.path.parent.stat().st_mode & 0o077 == 0


def test_a_filtered_dataset_gives_its_own_rows_and_bare_numbers_need_a_map(task):
    from datasets import Dataset

    dataset = Dataset.from_dict({"image": [mosaic(n) for n in range(3)], "label": [0, 1, 2]})
    with pytest.raises(DataError, match="shifted by one"):
        read_set(dataset, task)
    assert labels(read_set(dataset.select([2, 1]), task)) == ["Stage II", "Stage I"]


@pytest.mark.parametrize("name", ["piseg", "piseg/stages.csv"])
def test_piseg_is_listed_as_it_is(name, shared, task):
    listing = list_set(shared / "data" / name)
    classes = [entry.classes[0] for entry in listing.entries if len(entry.classes) == 1]
    known = resolve_classes(classes, task, {})
    counts = Counter(known.get(name) for name in classes)
    assert not listing.problems
    assert [counts[stage] for stage in STAGES] == [116, 73, 124, 99]


def test_azh_is_listed_as_it_is_with_its_crops_together(shared):
    found = []
    for name in ("images", "wound_locations_Labels_AZH_Train.csv"):
        entries = list_set(shared / "data/azh" / name).entries
        known = resolve_classes({e.classes[0] for e in entries}, load_task("wound-types"), {})
        rows = zip(entries, given_groups(entries), strict=True)
        found.append({e.path: (known[e.classes[0]], group or e.path) for e, group in rows})
    assert found[0] == found[1]
    assert (len(found[0]), len(set(found[0].values()))) == (621, 501)
