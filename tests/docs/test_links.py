import re

from tests.docs.manual import DOCS, PACKAGES, pages, read_page, source_files
from tests.support.environment import ROOT

TOPS = "|".join([*PACKAGES, "docs", "tests"])


def targets(page):
    for link in page.links:
        if not link.startswith("https://"):
            path, _, anchor = link.partition("#")
            yield link, (page.path.parent / path).resolve() if path else page.path, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        (page.path.name, link)
        for page in [*pages(), read_page(ROOT / "tests/bench/README.md")]
        for link, path, anchor in targets(page)
        if not path.exists() or (anchor and read_page(path).anchors.count(anchor) != 1)
    ]
    assert broken == []


def test_the_readme_lists_every_page_and_every_image_is_shown():
    listed = {path for _, path, _ in targets(read_page(ROOT / "README.md"))}
    linked = {path for page in pages() for _, path, _ in targets(page)}

    assert set(DOCS.rglob("*.md")) - listed == set()
    assert set(DOCS.glob("images/*")) - linked == set()


def test_the_files_that_the_manual_names_exist():
    text = "\n".join(page.path.read_text("utf-8") for page in pages())
    paths = re.findall(rf"(?<![\w/])(?:{TOPS})/[\w/]+\.(?:py|po)\b", text)
    for name in re.findall(r"-m (tests[\w.]+)", text):
        path = name.replace(".", "/")
        paths.append(f"{path}/__main__.py" if (ROOT / path).is_dir() else f"{path}.py")

    assert len(paths) > 20
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_pages_that_the_source_names_exist():
    others = ("templates/**/*.*", "tests/bench/*.py", "docs/deploy/*.*")
    files = [*source_files(), *(path for pattern in others for path in ROOT.glob(pattern))]
    named = {
        name
        for path in files
        for name in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text("utf-8"))
    }

    assert "docs/settings.md" in named
    assert [name for name in named if not (ROOT / name).exists()] == []
