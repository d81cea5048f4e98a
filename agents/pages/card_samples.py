"""A card with made-up figures, for the designer's preview."""

from dataclasses import replace

from django.utils.translation import gettext as _

from agents.pages.cards import CHARTS, FilledCard, columns_of, fill_card, fill_status
from agents.pages.components import Card, Column

_SAMPLE_FIGURES = (1250, 2140, 1780, 2960, 2410, 860, 1530)


def sample_card(card: Card) -> FilledCard:
    """With made-up figures, for a preview."""
    columns = [c.model_copy(update={"path": str(at)}) for at, c in enumerate(columns_of(card))]
    stand_in = card.model_copy(update={"columns": tuple(columns), "path": "rows"})
    rows = [
        {column.path: _sample(column, row) for column in columns}
        for row in range(5 if card.view in CHARTS else 3)
    ]
    if card.view == "status":
        status = card.statuses[0].value if card.statuses else _("Status")
        filled = fill_status(stand_in, status, rows[0])
    else:
        filled = fill_card(stand_in, {"rows": rows[0] if card.view == "fields" else rows})
    return replace(filled, card=card, is_sample=True)


def _sample(column: Column, row: int) -> str:
    figure = _SAMPLE_FIGURES[(row + 3 * int(column.path)) % len(_SAMPLE_FIGURES)]
    return {
        "money": f"{figure}.00",
        "number": str(figure // 10),
        "date": f"2027-{row + 1:02}-15",
        "text": _("Sample %d") % (row + 1),
    }[column.format]
