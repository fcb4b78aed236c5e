"""The markers by which `make figures` rewrites the manual's tables."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
figures = runpy.run_path(ROOT / "benches/figures.py")["figures"]

PAGE = """Before
<!-- one: a.py --rounds 2 -->
old
<!-- end -->
Between
<!-- one: a.py -->
other
<!-- end -->
"""


def test_only_the_marked_table_is_rewritten(tmp_path):
    (tmp_path / "page.md").write_text(PAGE)
    first, _ = figures(tmp_path)
    assert first.words() == ["benches/a.py", "--rounds", "2"]
    new = first.replace(PAGE, "\n| \\1 |\n")
    assert new == PAGE.replace("old\n", "`benches/a.py --rounds 2`:\n\n| \\1 |\n\n")
    assert first.replace(new, "| \\1 |") == new
    with pytest.raises(SystemExit, match="lacks its"):
        first.replace(PAGE.replace("<!-- end -->\n", "", 1), "new")


def test_every_marker_is_closed_and_names_a_script():
    known = figures(ROOT / "docs")
    assert len(set(known)) == len(known) > 10
    for figure in known:
        text = figure.page.read_text()
        assert figure.replace(text, "") == text
        assert (ROOT / figure.words()[0]).is_file()
