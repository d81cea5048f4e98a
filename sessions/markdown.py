"""The one place where a model's Markdown becomes HTML. Raw HTML stays text; no image is loaded."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine, table
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

UNBROKEN_CELL_LENGTH = 22
"""A cell up to this long, such as a date or an account, stays on one line."""

PASSAGE_ADDRESS = re.compile(r"/chat/passages/[0-9]+/[0-9]+")
"""A citation. It is the only address on this site that an answer can link to."""

_SAFE_ADDRESS = re.compile(r"https?://|mailto:", re.IGNORECASE)
_STARS_IN_A_FIGURE = re.compile(
    r"(?<=[0-9])\*+(?=[0-9])|(?<=[0-9A-Za-z)%])\*(?=[0-9A-Za-z($€£¥]|[-.][0-9])"
)


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_ADDRESS.match(url) or PASSAGE_ADDRESS.fullmatch(url))


def _link(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return _open_link(tokens[index].attrs["href"])


def _open_link(address: object) -> str:
    address = escape(str(address))
    return f'<a href="{address}" title="{address}" target="_blank" rel="noopener noreferrer">'


def _image_as_link(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Loading an image would send its address, and whatever the model put in it, to its host."""
    address = tokens[index].attrs["src"]
    return f"{_open_link(address)}{escape(tokens[index].content or str(address))}</a>"


def _cell(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Alignment as a class, because the pages allow no inline style."""
    token = tokens[index]
    side = str(token.attrs.get("style", "")).removeprefix("text-align:")
    classes = [f"align-{side}"] if side else []
    classes += ["long"] if len(tokens[index + 1].content) > UNBROKEN_CELL_LENGTH else []
    return f'<{token.tag} class="{" ".join(classes)}">' if classes else f"<{token.tag}>"


def _times_sign(state: StateInline, silent: bool) -> bool:
    """As emphasis, the stars of 12*150*2 would vanish and leave 121502."""
    stars = _STARS_IN_A_FIGURE.match(state.src, state.pos, state.posMax)
    if stars:
        state.pending += "" if silent else stars[0]
        state.pos = stars.end()
    return bool(stars)


def _whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A table drops the cells that a row has too many. Such a table is shown as text instead."""
    first_token = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    if silent:
        return True
    columns = sum(token.type == "th_open" for token in state.tokens[first_token:])
    rows = (getLine(state, line).strip().removeprefix("|") for line in range(start, state.line))
    if not any(cell.strip() for row in rows for cell in escapedSplit(row)[columns:]):
        return True
    del state.tokens[first_token:]
    state.line = start
    return False


def _list_item(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """Each item keeps the number that it was given: it may be a line of a bill."""
    if number := tokens[index].info:
        tokens[index].attrs["value"] = number
    return renderer.renderToken(tokens, index, *rest)


def _code(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """What scrolls takes the focus, for those who have only a keyboard."""
    return f'<pre><code tabindex="0">{escapeHtml(tokens[index].content)}</code></pre>\n'


# A reference definition would be hidden, and would change blocks that were already shown.
parser = _Markdown("js-default", {"html": False, "breaks": True}).disable("reference")
parser.inline.ruler.before("emphasis", "times_sign", _times_sign)
parser.block.ruler.at("table", _whole_table, {"alt": ["paragraph", "reference"]})
parser.add_render_rule("list_item_open", _list_item)
parser.add_render_rule("link_open", _link)
parser.add_render_rule("image", _image_as_link)
parser.add_render_rule("th_open", _cell)
parser.add_render_rule("td_open", _cell)
parser.add_render_rule("table_open", lambda *_: '<div class="table"><div tabindex="0"><table>')
parser.add_render_rule("table_close", lambda *_: "</table></div></div>")
parser.add_render_rule("fence", _code)
parser.add_render_rule("code_block", _code)
parser.render("*ready*")  # It compiles its rules on first use, which is not thread-safe.


def render_markdown(text: str) -> SafeString:
    return mark_safe(parser.render(text))


def tables_in(text: str) -> list[list[list[str]]]:
    """Each table's rows, the headings first, as the text that the page shows."""
    tables: list[list[list[str]]] = []
    for token, following in pairwise(parser.parse(text)):
        if token.type == "table_open":
            tables.append([])
        elif token.type == "tr_open":
            tables[-1].append([])
        elif token.type in ("th_open", "td_open"):
            tables[-1][-1].append("".join(part.content for part in following.children or ()))
    return tables
