import re
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_reference_lists_the_public_names_of_each_package():
    sections = (ROOT / "docs" / "reference.md").read_text().split("\n## ")[1:]
    listed = {one.split()[0]: re.findall(r"^\| `(\w+)`", one, re.MULTILINE) for one in sections}
    packages = {file.parent.name for file in ROOT.glob("*/__init__.py")} - {"cli"}
    assert listed == {f"ftarm.{one}": import_module(f"ftarm.{one}").__all__ for one in packages}


def test_links_lead_to_files_and_headings():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in titles]
