"""The manual's links, and the pages that the source names, lead somewhere."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
SOURCE_FOLDERS = (".ci", "bench", "cmake", "examples", "include", "machines", "python", "src", "tests", "tools")


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """Each relative link, as the file that it leads to and its anchor, which may be empty."""
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\(([^)#:\s]*)(?:#([^)]*))?\)", text):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = [
        f"{page.relative_to(ROOT)}: {target}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, "\n".join(broken)


def test_every_page_is_in_an_index():
    listed = {target for index in ROOT.glob("docs/**/README.md") for target, _ in links(index)}
    assert set(ROOT.glob("docs/**/*.md")) - listed <= {ROOT / "docs/README.md"}


def test_every_page_that_the_source_names_exists():
    files = [*PAGES, ROOT / "Makefile", *(path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*"))]
    missing = [
        f"{path.relative_to(ROOT)}: {name}"
        for path in files
        if path.is_file() and path.suffix != ".pyc" and path != Path(__file__).resolve()
        for name in re.findall(r"(?<![\w/])docs/[\w./-]*\w", path.read_text(errors="replace"))
        if not (ROOT / name).exists()
    ]
    assert not missing, "\n".join(missing)
