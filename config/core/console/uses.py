"""Uses of a row that no foreign key shows, such as a group that a version names."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from django.db import models

Finder = Callable[[Any], Iterable[str]]

_finders: dict[type[models.Model], list[Finder]] = defaultdict(list)


def finds_uses_of(model: type[models.Model]) -> Callable[[Finder], Finder]:
    """Register a function that describes each use of a row. A row in use cannot be deleted."""

    def register(finder: Finder) -> Finder:
        _finders[model].append(finder)
        return finder

    return register


def uses_of(row: models.Model) -> list[str]:
    return [use for finder in _finders[type(row)] for use in finder(row)]
