"""Rendering an answer while it is still being written, block by block."""

import re
from dataclasses import dataclass

from markdown_it.token import Token

from sessions.markdown import parser

ALWAYS_RENDERED_LENGTH = 1000
"""Up to this length an open block is rendered for each piece."""
RENDERED_BY_LINE_LENGTH = 3000
"""Up to this length it is rendered for each line. At any length, when it has grown an eighth."""
_LINE_END = re.compile(r"\r\n?|\n")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")


@dataclass(frozen=True, slots=True)
class Rendered:
    closed: str = ""
    """HTML to append, of blocks that will not change again."""
    open: str | None = None
    """HTML that replaces the open block and its tail. None leaves both as they are."""
    tail: str = ""
    """Plain text to append after the open block, until that is next rendered."""


class MarkdownStream:
    """Renders a text as it arrives, with work and output in proportion to its length."""

    def __init__(self) -> None:
        self._open = ""
        self._rendered_length = 0
        self._is_in_table = False

    def add(self, text: str) -> Rendered:
        self._open += text
        if not self._is_due(text):
            # Rows wait to be rendered: as plain text they are only bars and figures.
            return Rendered(tail="" if self._is_in_table else text)
        line_starts = [0, *(end.end() for end in _LINE_END.finditer(self._open))]
        tokens = parser.parse(self._open)
        index, line = _last_certain_block(tokens, whole_lines=len(line_starts) - 1)
        self._is_in_table = _ends_in_table(tokens, whole_lines=len(line_starts) - 1)
        self._open = self._open[line_starts[line] :]
        self._rendered_length = len(self._open)
        # Rendering drops a last space, which must still come before the tail's first word.
        space = " " if self._is_long and self._open[-1].isspace() else ""
        return Rendered(_html(tokens[:index]), _html(tokens[index:]), space)

    def _is_due(self, added: str) -> bool:
        if not self._is_long or len(self._open) >= self._rendered_length * 9 / 8:
            return True
        if "\n" not in added:
            return False
        is_table_over = self._is_in_table and _BLANK_LINE.search(
            self._open, self._rendered_length - 1
        )
        return bool(is_table_over) or self._rendered_length <= RENDERED_BY_LINE_LENGTH

    @property
    def _is_long(self) -> bool:
        return self._rendered_length > ALWAYS_RENDERED_LENGTH


def _last_certain_block(tokens: list[Token], whole_lines: int) -> tuple[int, int]:
    """Its first token and line. Half a line proves nothing: "2" may yet become "2." of a list."""
    starts = [
        (index, token.map[0])
        for index, token in enumerate(tokens)
        if token.level == 0 and token.map and token.map[0] < whole_lines
    ]
    return starts[-1] if starts else (0, 0)


def _ends_in_table(tokens: list[Token], whole_lines: int) -> bool:
    """The last block is a table, and no blank line has followed it yet."""
    last = next((token for token in reversed(tokens) if token.level == 0 and token.map), None)
    return bool(last and last.map and last.type == "table_open" and last.map[1] >= whole_lines)


def _html(tokens: list[Token]) -> str:
    return parser.renderer.render(tokens, parser.options, {})
