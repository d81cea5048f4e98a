"""HTML, as a page of text or as the sheet that it was exported from. Nothing is fetched."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from lxml import etree

from agents.knowledge.reading.document import table_line
from agents.knowledge.reading.sheets import MAX_COLUMNS, Merge, Row, Sheet, check_size

_UNSEEN = {"script", "style", "template", "svg", "xml"}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "br", "caption", "dd", "div", "dt", "footer"),
    *("figcaption", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main", "nav"),
    *("option", "p", "pre", "section", "summary", "title"),
}
_HIDING = re.compile(r"display\s*:\s*none", re.IGNORECASE)


def read_page(html: str) -> str:
    return "\n".join(filter(None, map(table_line, read_sheet(html).rows)))


def read_sheet(html: str) -> Sheet:
    """A paragraph becomes a row of one cell."""
    parser = etree.HTMLParser(target=_Page(), encoding="utf-8", huge_tree=True)
    return etree.fromstring(html.encode(), parser)


@dataclass
class _Table:
    row: Row = field(default_factory=list)
    row_count: int = 0
    covered_until: dict[int, int] = field(default_factory=dict)
    """By column, the last row of this table that a cell from above reaches."""
    span: tuple[int, int] | None = None
    """The rows and columns of the cell that is open."""


class _Page:
    """Receives the parser's events, in which every element is closed."""

    def __init__(self) -> None:
        self.sheet = Sheet("", [])
        self.text: list[str] = []
        self.tables: list[_Table] = []
        self.links: list[str] = []
        self.unseen_depth = 0
        self.preformatted_depth = 0
        self.cells = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        is_hidden = "hidden" in attributes or _HIDING.search(attributes.get("style", ""))
        if self.unseen_depth or tag in _UNSEEN or is_hidden:
            self.unseen_depth += 1
        elif tag == "table":
            # Exports lay out their pages with tables, so an inner table keeps its own rows.
            self._end_paragraph()
            self.tables.append(_Table())
        elif tag in ("td", "th") and self.tables:
            self._end_paragraph()
            self.tables[-1].span = (_span(attributes, "rowspan"), _span(attributes, "colspan"))
        elif tag == "a":
            self.links.append(attributes.get("href", ""))
        elif tag in _BLOCKS:
            self._break()
            self.preformatted_depth += tag == "pre"

    def end(self, tag: str) -> None:
        if self.unseen_depth:
            self.unseen_depth -= 1
        elif tag in ("td", "th") and self.tables:
            self._end_cell(self.tables[-1])
        elif tag in ("tr", "table") and self.tables:
            self._end_row(self.tables.pop() if tag == "table" else self.tables[-1])
        elif tag == "a":
            address = self.links.pop()
            if address.startswith(("http:", "https:")) and not self._in_cell():
                self.text.append(f" ({address})")
        elif tag in _BLOCKS:
            self._break()
            self.preformatted_depth -= tag == "pre"

    def data(self, text: str) -> None:
        if self.unseen_depth:
            return
        first, *others = text.split("\n") if self.preformatted_depth else [text]
        self.text.append(first)
        for line in others:
            self._break()
            self.text.append(line)

    def close(self) -> Sheet:
        self._end_paragraph()
        return self.sheet

    def _in_cell(self) -> bool:
        return bool(self.tables and self.tables[-1].span)

    def _break(self) -> None:
        if self._in_cell():
            self.text.append(" ")
        else:
            self._end_paragraph()

    def _take_text(self) -> str:
        text, self.text = " ".join("".join(self.text).split()), []
        return text

    def _end_paragraph(self) -> None:
        if text := self._take_text():
            self.sheet.rows.append([text])

    def _end_cell(self, table: _Table) -> None:
        height, width = table.span or (1, 1)
        table.span = None
        while table.covered_until.get(len(table.row), -1) >= table.row_count:
            table.row.append("")
        top, left = len(self.sheet.rows), len(table.row)
        table.row += [self._take_text(), *[""] * (width - 1)]
        if height > 1 or width > 1:
            self.sheet.merges.append(Merge(top, left, top + height - 1, left + width - 1))
            for column in range(left, left + width):
                table.covered_until[column] = table.row_count + height - 1

    def _end_row(self, table: _Table) -> None:
        self.cells += len(table.row)
        check_size(self.cells, len(table.row))
        self.sheet.rows.append(table.row)
        table.row = []
        table.row_count += 1


def _span(attributes: Mapping[str, str], name: str) -> int:
    value = attributes.get(name, "").strip()[:6]
    return max(1, min(int(value), MAX_COLUMNS // 2)) if value.isdecimal() else 1
