"""The manual's pages, as GitHub reads them: headings, links, tables and examples."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

from tests.support.environment import ROOT

DOCS = ROOT / "docs"
PACKAGES = ("agents", "config", "evolution", "gray_release", "mcp_servers", "sessions", "skills")


@dataclass
class Example:
    name: str
    """Such as "operators/start.md#add-tools python". A second of its kind there ends in " 2"."""
    text: str
    output: str | None = None
    """The block marked `text output` that follows it."""

    @property
    def language(self):
        return self.name.split()[1]


@dataclass
class Page:
    path: Path
    anchors: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    """What stands in backticks."""
    rows: list[list[str]] = field(default_factory=list)
    """Those of all its tables, without the headings."""
    examples: list[Example] = field(default_factory=list)


@cache
def read_page(path):
    page, seen = Page(path), Counter()
    name = path.relative_to(DOCS if DOCS in path.parents else ROOT).as_posix()
    name = name if DOCS in path.parents else f"../{name}"
    tokens = MarkdownIt("commonmark").enable("table").parse(path.read_text("utf-8"))
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "inline":
            _read_inline(page, token, before.type)
        elif token.type == "td_open" and before.type == "tr_open":
            page.rows.append([])
        elif token.type == "html_block":
            page.links += re.findall(r'(?:src|href)="(.*?)"', token.content)
        elif token.info == "text output":
            page.examples[-1].output = token.content
        elif token.type in ("fence", "code_block"):
            place = f"{name}#{page.anchors[-1]} {token.info or 'sh'}"
            seen[place] += 1
            number = f" {seen[place]}" if seen[place] > 1 else ""
            page.examples.append(Example(place + number, token.content))
    return page


def _read_inline(page, token, within):
    if within == "heading_open":
        anchor = re.sub(r"[^\w\- ]", "", token.content.lower()).replace(" ", "-")
        page.anchors.append(anchor)
    elif within == "td_open":
        page.rows[-1].append(token.content)
    for child in token.children:
        if child.type == "code_inline":
            page.code.append(child.content)
        elif target := child.attrs.get("href") or child.attrs.get("src"):
            page.links.append(target)


def pages():
    return [read_page(path) for path in sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])]


def examples():
    return {each.name: each for page in pages() for each in page.examples}


def example(name):
    """Its text. Reads only its page."""
    page = read_page((DOCS / name.partition("#")[0]).resolve())
    return {each.name: each.text for each in page.examples}[name]


def source_files():
    return [path for package in PACKAGES for path in sorted((ROOT / package).rglob("*.py"))]
