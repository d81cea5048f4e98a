"""A row's history, read from the audit log: it alone holds links, and changes of secrets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.core.paginator import Paginator
from django.db import models
from django.db.models import Q, QuerySet
from django.db.models.functions import Cast
from django.utils.html import format_html
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, gettext_noop

from config.core import exact_json
from config.core.console.word_diff import MAX_STEPS, word_diff
from config.core.fields import SecretField
from config.core.invisible import spell_out_invisible
from config.core.models import AuditEntry
from config.core.text import cut_short, yes_or_no

ENTRIES_PER_PAGE = 20
SHORT_VALUE_LENGTH = 120
FIRST_VALUE_LENGTH = 400

_EDITS = {
    "created": gettext_lazy("Added"),
    "changed": gettext_lazy("Changed"),
    "deleted": gettext_lazy("Deleted"),
}
_LINKS = ("added", "removed", "cleared")

Wording = Callable[[Any], str]

_value_wordings: dict[str, Wording] = {}
_events: dict[str, Wording] = {}
_DERIVED_LABELS = {
    gettext_noop("agent"),
    gettext_noop("arguments"),
    gettext_noop("changed definition"),
    gettext_noop("current version"),
    gettext_noop("facts"),
    gettext_noop("input schema"),
    gettext_noop("key"),
    gettext_noop("kind"),
    gettext_noop("output schema"),
    gettext_noop("read only hint"),
    gettext_noop("weights"),
}
"""Django makes these from the names of fields that no form shows."""


@dataclass(frozen=True)
class Line:
    entry: AuditEntry
    headline: str
    changes: list[tuple[str, str]]


def show_values(field_name: str, wording: Wording) -> None:
    """Say how the values of the fields with this name read, where the stored form is not plain."""
    _value_wordings[field_name] = wording


def show_event(action: str, wording: Wording) -> None:
    """Show an audited action besides edits. The wording gets its payload."""
    _events[action] = wording


def entries_about(rows: QuerySet[Any], model: type[models.Model]) -> Q:
    """`rows` may be of the model's history, which still has the ids of deleted rows."""
    # By its name: in a history table, "pk" is the id of the change and not of the row.
    ids = rows.order_by().values(text=Cast(model._meta.pk.attname, models.CharField()))
    return Q(subject_type=model._meta.label_lower, subject_id__in=ids)


def history_context(row: models.Model, about: Q, page_number: str | None) -> dict[str, Any]:
    shown = Q(action__in=list(_events))
    for verb in (*_EDITS, *_LINKS):
        shown |= Q(action__endswith=f".{verb}")
    entries = AuditEntry.objects.filter(about, shown).exclude(action__startswith="link.")
    page = Paginator(entries, ENTRIES_PER_PAGE).get_page(page_number)
    return {"page": page, "lines": [_line(entry, row) for entry in page]}


def _line(entry: AuditEntry, row: models.Model) -> Line:
    model, payload = apps.get_model(entry.subject_type), entry.payload
    noun, _dot, verb = entry.action.rpartition(".")
    erased = Line(entry, _("The details of this change were erased."), [])
    if payload is None:
        return erased
    if entry.action in _events:
        try:
            return Line(entry, _events[entry.action](payload), [])
        except KeyError:
            if entry.erased_by is None:
                raise
            return erased
    if verb in _LINKS and isinstance(payload.get(verb), list):
        return Line(entry, "", [_link_change(entry.action, model, payload)])
    if verb not in _EDITS or noun != model._meta.model_name:
        # It only ends like an edit or a link, as "cases.added" on an agent does.
        name = capfirst(entry.action.replace(".", " ").replace("_", " "))
        return Line(entry, name, [*_changes(model, payload)])
    is_part = model is not type(row)
    headline = f"{_EDITS[verb]} {model._meta.verbose_name}" if is_part or verb != "changed" else ""
    if is_part:
        headline += f": {spell_out_invisible(payload['subject'])}"
    # A part's own name, such as a rule's sentence, says what was added or deleted.
    return Line(
        entry, headline, [] if is_part and verb != "changed" else [*_changes(model, payload)]
    )


def _link_change(action: str, model: Any, payload: dict[str, Any]) -> tuple[str, str]:
    table, _dot, verb = action.partition(".")
    fields = model._meta.many_to_many
    labels = {f"{model._meta.model_name}_{field.name}": field.verbose_name for field in fields}
    names = ", ".join(payload[verb])
    words = {"added": _("added %s") % names, "removed": _("removed %s") % names}
    label = labels.get(table, _("members"))
    return str(capfirst(label)), words.get(verb, _("all removed"))


def _changes(model: Any, payload: dict[str, Any]) -> Iterator[tuple[str, str]]:
    fields = {field.name: field for field in model._meta.fields}
    sides = payload.get("before"), payload.get("after")
    before, after = (side if isinstance(side, dict) else {} for side in sides)
    for name, value in after.items():
        field = fields.get(name)  # None once a migration has removed it.
        words = str(field.verbose_name if field else name)
        label, new = (
            capfirst(_(words) if words in _DERIVED_LABELS else words),
            _in_words(field, value),
        )
        if name in before:
            yield label, _change(field, _in_words(field, before[name]), new)
        elif new:
            yield label, spell_out_invisible(cut_short(new, FIRST_VALUE_LENGTH))


def _change(field: Any, old: str, new: str) -> str:
    if isinstance(field, SecretField) and old and new:
        return _("replaced (secrets are never shown)")
    if max(len(old), len(new)) > SHORT_VALUE_LENGTH or "\n" in old + new:
        return word_diff(old, new, max_steps=MAX_STEPS // ENTRIES_PER_PAGE)
    old, new = (spell_out_invisible(text) or _("(empty)") for text in (old, new))
    return format_html("<del>{}</del> → {}", old, new)


def _in_words(field: Any, value: Any) -> str:
    if value is None:
        return ""
    if field and field.name in _value_wordings:
        return _value_wordings[field.name](value)
    if field and field.choices:
        return str(dict(field.flatchoices).get(value, value))
    if isinstance(value, bool):
        return yes_or_no(value)
    return exact_json.dumps(value, indent=2) if isinstance(value, dict | list) else str(value)
