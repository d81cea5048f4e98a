"""Putting a pseudonym in place of a person's names."""

import re
from typing import Any

from django.apps import apps
from django.db import models
from django.db.models import Q
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from config.accounts.models import User
from config.core.audit import with_payload_text
from config.core.errors import NotFound
from sessions.privacy.holdings import SENTENCES
from skills.catalogue import WRITTEN
from skills.models import SkillSource

ERASED = "(erased)"
_NOT_PEOPLE = {"groups", "group", "escalate_to", "environments", "agent", "tool", "kind"}
"""Keys whose values may equal a username by chance."""


def person_named(username: str) -> User:
    if person := User.objects.filter(username=username).first():
        return person
    raise NotFound(_("Nobody has this username."))


def pseudonym_of(person: User) -> str:
    """No username can hold brackets."""
    return f"(erased {person.pk})"


def is_erased(person: User) -> bool:
    return person.username == pseudonym_of(person)


class Names:
    def __init__(self, person: User) -> None:
        self.username, self.pseudonym = person.username, pseudonym_of(person)
        own = {each for each in _addresses_of(person) if each and not _is_shared(each, person)}
        self.addresses = {address.lower() for address in own}
        self.identifiers = {person.username, *self.addresses, *own}
        self._identifiers = _whole_words(self.identifiers)
        full_name = {person.get_full_name()} if person.first_name and person.last_name else set()
        self._all = _whole_words(self.identifiers | full_name)

    def in_text(self, text: str, *, full_name: bool = False) -> str:
        """People choose their own full names, so those must not rewrite just any record."""
        return (self._all if full_name else self._identifiers).sub(self.pseudonym, text)

    def in_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {k: v if k in _NOT_PEOPLE else self.in_value(v) for k, v in value.items()}
        if isinstance(value, list):
            return [self.in_value(each) for each in value]
        return self.in_text(value) if isinstance(value, str) else value

    def replace_in(self, rows: models.QuerySet[Any], column: str) -> None:
        as_text = rows.annotate(as_text=Cast(column, models.TextField()))
        for pk in list(
            as_text.filter(as_text__contains=self.username).values_list("pk", flat=True)
        ):
            row = rows.model._base_manager.filter(pk=pk)
            for value in row.values_list(column, flat=True):
                # Only if nobody has changed it meanwhile.
                row.filter(**{column: value}).update(**{column: self.in_value(value)})

    def replace_everywhere(self) -> None:
        for model, column in SENTENCES:
            self.replace_in(model._base_manager.all(), column)
        for model in apps.get_models():
            for field in model._meta.local_fields:
                if isinstance(field, models.CharField) and field.name.endswith("_by"):
                    rows = model._base_manager.filter(**{field.name: self.username})
                    rows.update(**{field.name: self.pseudonym})
        for sources in (SkillSource.objects, SkillSource.history):
            own = sources.filter(name=f"{WRITTEN}:{self.username}")
            own.update(name=f"{WRITTEN}:{self.pseudonym}")


def _addresses_of(person: User) -> list[str]:
    """Earlier ones too."""
    edits = with_payload_text().filter(
        subject_type=User._meta.label_lower, subject_id=str(person.pk), payload_text__contains="@"
    )
    sides = [each.payload.get(side) for each in edits for side in ("before", "after")]
    return [person.email, *(side.get("email", "") for side in sides if isinstance(side, dict))]


def _is_shared(address: str, person: User) -> bool:
    """Such as a team's mailbox. What was sent to it, or is recorded of it, is not theirs alone."""
    holders = User.objects.filter(Q(email__iexact=address) | Q(username__iexact=address))
    return holders.exclude(pk=person.pk).exists()


def _whole_words(words: set[str]) -> re.Pattern[str]:
    """Not as a part of another username, of an address or of a path. Chinese has no spaces."""
    any_of = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.compile(rf"(?<![A-Za-z0-9_.@+/-])(?:{any_of})(?![A-Za-z0-9_@+/-]|\.[A-Za-z0-9])")
