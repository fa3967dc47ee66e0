"""The manual's code runs, its links lead somewhere, and its references are complete."""

import json
import re
import subprocess
import sys

import pytest
from manual import ROOT, follow

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.M | re.S)


def test_readme(tmp_path):
    follow("README.md", tmp_path)


def test_tutorial(tmp_path, require):
    require.header("leveldb/db.h", "libleveldb-dev")
    follow("docs/tutorial.md", tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    assert page.name == "README.md" or f"(docs/{page.name})" in prose(PAGES[0])
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_published_schema_is_current():
    printed = subprocess.check_output([sys.executable, "-m", "bindgen", "schema"], text=True)
    assert (ROOT / "docs/preset.schema.json").read_text() == printed, "run `make generate`"


def test_the_reference_has_every_preset_key():
    schema = json.loads((ROOT / "docs/preset.schema.json").read_text())
    keys = {key for each in (schema, *schema["definitions"].values()) for key in each["properties"]}
    code = re.findall(r"```.*?```|`[^`]+`", (ROOT / "docs/presets.md").read_text(), re.S)
    assert keys <= set(re.findall(r"\w+", " ".join(code)))
