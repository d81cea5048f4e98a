"""Where a row is used. A row in use cannot be deleted."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from django.db import models
from django.db.models import QuerySet
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from config.core.text import cut_short

MAX_OF_A_KIND = 10
MAX_LENGTH = 300

Finder = Callable[[Any], Iterable[str]]
Describer = Callable[[Any], str]

_finders: dict[type[models.Model], list[Finder]] = defaultdict(list)
_describers: dict[type[models.Model], Describer] = {}


def finds_uses_of(model: type[models.Model]) -> Callable[[Finder], Finder]:
    """Register a function that describes each use of a row that no foreign key protects."""

    def register(finder: Finder) -> Finder:
        _finders[model].append(finder)
        return finder

    return register


def describes_use_by(*users: type[models.Model]) -> Callable[[Describer], Describer]:
    """Register the words for one of these rows as a use of another.

    Rows of any other model are only counted: their names may be private, as a conversation's is.
    """

    def register(describer: Describer) -> Describer:
        _describers.update(dict.fromkeys(users, describer))
        return describer

    return register


def uses_of(row: models.Model) -> list[str]:
    """Short sentences, a few of each kind, however many uses there are."""
    itself = type(row)._base_manager.filter(pk=row.pk)
    kinds = [*map(_described, _protecting(itself)), *(find(row) for find in _finders[type(row)])]
    uses = []
    for kind in kinds:
        found = list(islice(kind, MAX_OF_A_KIND + 1))
        if len(found) > MAX_OF_A_KIND:
            found[-1] = _("… and more of this kind")
        uses += [cut_short(use, MAX_LENGTH) for use in found]
    return uses


def counted(model: type[models.Model], count: int) -> str:
    return f"{capfirst(model._meta.verbose_name_plural)}: {count:,}"


def _protecting(rows: QuerySet[Any]) -> Iterator[QuerySet[Any]]:
    """What protects these rows, or the rows that would go with them. Nothing is loaded."""
    for link in rows.model._meta.get_fields(include_hidden=True):
        if isinstance(link, models.ManyToOneRel):
            model: Any = link.related_model
            linked = model._base_manager.filter(**{f"{link.field.name}__in": rows})
            if link.on_delete is models.PROTECT:
                yield linked
            elif link.on_delete is models.CASCADE and linked.exists():
                yield from _protecting(linked)


def _described(rows: QuerySet[Any]) -> Iterator[str]:
    if describe := _describers.get(rows.model):
        yield from map(describe, rows.order_by("-pk")[: MAX_OF_A_KIND + 1])
    elif count := rows.count():
        yield counted(rows.model, count)
