import json

import pytest
from ftarm.core import DataError
from ftarm.intake import read_set
from intake_sets import save
from openpyxl import Workbook

CLEAN = "image,label,note,patient,fold\nw/a.png,Stage I,Red heel,P1,0\nw/é.png,Stage II,,P2,1\n"
ROWS = [line.split(",") for line in CLEAN.splitlines()]
EXPECTED = [("a.png", "Stage I", "Red heel", "P1", 0), ("é.png", "Stage II", None, "P2", 1)]


@pytest.fixture
def read(tmp_path, task):
    for seed, name in enumerate(["a", "é", "c"]):
        save(tmp_path / f"w/{name}.png", seed)

    def read(content, name="set.csv"):
        if isinstance(content, Workbook):
            content.save(tmp_path / name)
        else:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_set(tmp_path / name, task)

    return read


def facts(samples):
    return [(s.path.name, s.label, s.note, s.group, s.fold) for s in samples]


def workbook(*sheets):
    book = Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    return book


FORMS = {
    "clean": CLEAN,
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "Excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Photos, ward 3\n\nPhoto\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quoted": "\n".join(",".join(f'"{cell}"' for cell in row) for row in ROWS),
    "other headers": CLEAN.replace("image,label,note,patient", "File Name,STAGE,Notes,Patient ID"),
    "data frame": "index,image,label,note,patient,fold\n"
    "0,w/a.png,1.0,Red heel,P1,0.0\n1,w/é.png,2.0,NaN,P2,1E+00",
    "Windows paths": CLEAN.replace("w/", ".\\W\\").replace(".png", ".PNG"),
    "macOS accents": CLEAN.replace("é", "e\u0301"),
    "no extensions": CLEAN.replace(".png", ""),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_csv_as_people_save_it_reads_like_a_clean_one(form, read):
    assert facts(read(FORMS[form])) == EXPECTED


def test_xlsx_and_jsonl_read_like_the_csv(read):
    lines = [json.dumps(dict(zip(ROWS[0], row, strict=True))) for row in ROWS[1:]]
    assert facts(read("\n\n".join(lines), "set.jsonl")) == EXPECTED
    assert facts(read(workbook([["Read me"]], [["Ward 3"], [], *ROWS]), "set.xlsx")) == EXPECTED


def test_a_merged_cell_counts_for_each_of_its_rows(read):
    book = workbook(ROWS)
    book.worksheets[-1].merge_cells("D2:D3")
    assert [sample.group for sample in read(book, "set.xlsx")] == ["P1", "P1"]


def test_every_cell_is_kept(read):
    [sample] = read("Image,Label,Skin Tone,Location\nw/a.png,1,V,heel")
    assert sample.location == "heel"
    assert sample.columns == {
        "image": "w/a.png",
        "label": "1",
        "skin tone": "V",
        "location": "heel",
    }


def test_group_and_patient_both_join_rows_but_are_not_confused(read):
    a, b, c = read("image,label,group,patient\nw/a.png,1,7,p1\nw/é.png,1,8,P1\nw/c.png,1,,7")
    assert a.group == b.group != c.group


def test_one_error_lists_every_cause_with_its_line(read, tmp_path):
    (tmp_path / "w/c.png").write_text("<html>")
    with pytest.raises(DataError) as error:
        read(
            'image,label,fold,note\nw/a.png,Stage V,0,"two\nlines"\nw/gone.png,1,0\nw/c.png,1,0\n'
            "w/é.png,,0\nw/a.png,1,0\nw/a,1,first\nw/a,1,0,red,hot"
        )
    causes = {
        2: "'Stage V' is not a label",
        4: "'w/gone.png' is not in",
        5: "not an image",
        6: "no label",
        7: "also at",
        8: "not a whole number",
        9: "more cells",
    }
    for number, cause in causes.items():
        error.match(rf"set\.csv, line {number}: .*{cause}")


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (CLEAN.encode("cp1252"), "set.csv", "line 3: the text is not UTF-8"),
        (CLEAN.replace("Red", '"Red'), "set.csv", "line 2: a quote is not closed"),
        ("image,stage,class\nw/a.png,1,2", "set.csv", "could each be the label"),
        ("image,label,Label\nw/a.png,1,2", "set.csv", "two columns are named"),
        ("image,fold\nw/a.png,1", "set.csv", "no label column"),
        ("w/a.png,1", "set.csv", "no image column"),
        ("image,label", "set.csv", "holds no photos"),
        ('{"image": "w/a.png", "label": 1}\n{"image"', "set.jsonl", "line 2: not valid JSON"),
        ('{"image": "w/a.png", "label": 1, "label": 2}', "set.jsonl", "occurs twice"),
        (CLEAN, "set.xlsx", "not a readable xlsx"),
        (workbook(ROWS, ROWS), "set.xlsx", "each list photos"),
        (CLEAN, "set.ods", "is not a set"),
    ],
    ids=lambda value: value if isinstance(value, str) and "," not in value else "",
)
def test_an_ambiguous_or_damaged_table_is_refused(content, name, cause, read):
    with pytest.raises(DataError, match=cause):
        read(content, name)


def test_a_name_that_fits_two_files_is_refused(read, tmp_path):
    save(tmp_path / "w/a.jpg", 9)
    with pytest.raises(DataError, match=r"could be .*a\.jpg or .*a\.png"):
        read("image,label\nw/a,1")
