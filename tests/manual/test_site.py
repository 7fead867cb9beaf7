"""The manual builds as a site that has search, no broken link, and no need for a network."""

import json
import re
from pathlib import Path

import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import Abort

ROOT = Path(__file__).parents[2]


def build_site(site, **settings):
    build(load_config(str(ROOT / "mkdocs.yml"), site_dir=str(site), **settings))


def test_the_manual_builds(tmp_path):
    build_site(tmp_path)
    entries = json.loads((tmp_path / "search/search_index.json").read_text(encoding="utf-8"))["docs"]
    assert "reference/findings.html#divergent-spin" in {entry["location"] for entry in entries}
    for page in tmp_path.rglob("*.html"):
        html = page.read_text(encoding="utf-8")
        assert not re.search(r'<(script|link|img)\b[^>]*"(https?:)?//', html), page
        for path in re.findall(r'(?:href|src)="([^":#]*repository/[^"]*)"', html):
            assert (page.parent / path).is_file(), (page, path)


@pytest.mark.parametrize("link", ["absent.md", "#absent", "../absent.cl"])
def test_a_broken_link_fails_the_build(tmp_path, link, caplog):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/index.md").write_text(f"# Start\n\n[A link]({link})\n")
    with pytest.raises(Abort):
        build_site(tmp_path / "site", docs_dir=str(tmp_path / "docs"), nav=["index.md"])
    assert "absent" in caplog.text


def test_links_also_work_in_the_repository():
    """GitHub makes anchors by other rules than MkDocs, and shows pages that are not on the site."""
    for page in [*ROOT.glob("*.md"), *ROOT.glob("examples/**/*.md"), *ROOT.glob("docs/**/*.md")]:
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
        for path, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
                anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
                assert anchor in anchors, (page, anchor)


def test_the_pages_that_the_source_names_exist():
    for source in ROOT.glob("src/**/*.py"):
        for page in re.findall(r"docs/[\w/-]+\.md", source.read_text(encoding="utf-8")):
            assert (ROOT / page).exists(), (source, page)
