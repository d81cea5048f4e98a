"""A filled card as HTML."""

from collections.abc import Sequence
from typing import Any

from django.template.loader import render_to_string
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from agents.pages.cards import CHARTS, FilledCard, columns_of
from agents.pages.charts import chart_html
from agents.pages.components import Column
from agents.pages.values import (
    Cell,
)


def card_html(filled: FilledCard, *, download_url: str = "") -> SafeString:
    """Styled by `pages/cards.css`. It has no ids, so a page can show one card twice."""
    card, columns = filled.card, columns_of(filled.card)
    context: dict[str, Any] = {
        "filled": filled,
        "card": card,
        "download_url": download_url if filled.can_be_downloaded else "",
    }
    if filled.can_be_downloaded:
        context |= {
            "columns": columns,
            "body": format_html_join("", "<tr>{}</tr>", ((_row(columns, r),) for r in filled.rows)),
            "totals": _totals_row(columns, filled),
            "chart": chart_html(card, filled.rows) if card.view in CHARTS else "",
        }
    elif filled.rows:
        context["fields"] = list(zip(columns, map(_content, filled.rows[0]), strict=True))
    return render_to_string("pages/card.html", context)


def _content(cell: Cell | None) -> SafeString:
    if cell and cell.problem:
        return format_html('<bdi>{}</bdi> <em class="fault">{}</em>', cell.text, cell.problem)
    return format_html("<bdi>{}</bdi>", cell.text if cell else "")


def _row(columns: Sequence[Column], cells: Sequence[Cell | None]) -> SafeString:
    """Not left to the template, whose loops are slow over thousands of cells."""
    pairs = zip((column.format for column in columns), map(_content, cells), strict=True)
    return format_html_join("", '<td class="as-{}">{}</td>', pairs)


def _totals_row(columns: list[Column], filled: FilledCard) -> SafeString | None:
    if not filled.totals:
        return None
    label = _("Partial total") if filled.is_partial else _("Total")
    rest = _row(columns[1:], filled.totals[1:])
    if first := filled.totals[0]:
        markup = '<td class="as-number"><span class="total-label">{}</span> {}</td>{}'
        return format_html(markup, label, _content(first), rest)
    return format_html('<th scope="row">{}</th>{}', label, rest)
