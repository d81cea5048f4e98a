"""A test on one field of a call. It holds, fails, or is in doubt."""

import operator
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from enum import IntEnum
from typing import Any, Self

from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import Field, field_validator, model_validator

from agents.rules.context import FACTS, field_in_words
from agents.rules.fields import EACH, as_number, exact_sum, values_at
from config.core.exact_json import Number
from config.core.shapes import Frozen
from config.core.text import yes_or_no


class Match(IntEnum):
    """Ordered, so that "and" is min and "or" is max."""

    NO = 0
    DOUBT = 1
    """The gate takes the stricter of matching and not matching."""
    YES = 2

    @classmethod
    def of(cls, holds: bool) -> "Match":
        return cls.YES if holds else cls.NO

    def negated(self) -> "Match":
        return Match(2 - self)


class Op(models.TextChoices):
    EQ = "eq", gettext_lazy("is")
    NE = "ne", gettext_lazy("is not")
    GT = "gt", gettext_lazy("is more than")
    GTE = "gte", gettext_lazy("is at least")
    LT = "lt", gettext_lazy("is less than")
    LTE = "lte", gettext_lazy("is at most")
    IN = "in", gettext_lazy("is one of")
    NOT_IN = "not_in", gettext_lazy("is none of")
    CONTAINS = "contains", gettext_lazy("contains")


_PHRASES = {
    Op.EQ: gettext_lazy("%(subject)s is %(values)s"),
    Op.NE: gettext_lazy("%(subject)s is not %(values)s"),
    Op.GT: gettext_lazy("%(subject)s is more than %(values)s"),
    Op.GTE: gettext_lazy("%(subject)s is at least %(values)s"),
    Op.LT: gettext_lazy("%(subject)s is less than %(values)s"),
    Op.LTE: gettext_lazy("%(subject)s is at most %(values)s"),
    Op.IN: gettext_lazy("%(subject)s is one of %(values)s"),
    Op.NOT_IN: gettext_lazy("%(subject)s is none of %(values)s"),
    Op.CONTAINS: gettext_lazy("%(subject)s contains %(values)s"),
}


class Over(models.TextChoices):
    """How a field inside a list is tested."""

    ANY = "any", gettext_lazy("any item")
    ALL = "all", gettext_lazy("every item")
    SUM = "sum", gettext_lazy("the sum")


ORDERINGS = {Op.GT: operator.gt, Op.GTE: operator.ge, Op.LT: operator.lt, Op.LTE: operator.le}


class Condition(Frozen):
    field: str = Field(min_length=1, max_length=300)
    op: Op
    value: Any
    over: Over = Over.ANY

    @field_validator("value")
    @classmethod
    def _is_plain(cls, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [_plain(item) for item in value]
        return _plain(value)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        wants_list = self.op in (Op.IN, Op.NOT_IN)
        if wants_list != isinstance(self.value, list) or self.value == []:
            wanted = _("a list of one value or more") if wants_list else _("a single value")
            raise ValueError(_("“%(op)s” takes %(wanted)s") % {"op": self.op, "wanted": wanted})
        if wants_list and any(map(names_fact, self.value)):
            raise ValueError(_("A fact is compared on its own, not in a list of values"))
        if self.op in ORDERINGS and as_number(self.value) is None and not self.fact_compared:
            raise ValueError(_("“%s” takes a number, such as 10000.50") % self.op)
        if self.over is not Over.ANY and EACH not in self.field:
            raise ValueError(_("“%s” takes a field in a list, such as lines[].amount") % self.over)
        if self.over is Over.SUM and self.op not in ORDERINGS:
            raise ValueError(_("A sum is compared with more than, less than, at least or at most"))
        return self

    @property
    def values(self) -> list[Any]:
        return self.value if isinstance(self.value, list) else [self.value]

    @property
    def fact_compared(self) -> str:
        """The path of the fact that stands for its value, if one does."""
        return self.value if names_fact(self.value) else ""

    def test(self, arguments: object) -> Match:
        if not self.fact_compared:
            return self._test_stated(arguments)
        known = values_at(arguments, self.fact_compared)
        fact = known[0] if len(known) == 1 else None
        if self.op in ORDERINGS:
            fact = as_number(fact)
        if not isinstance(fact, str | int | Decimal) or not str(fact).strip():
            return Match.DOUBT
        return self.model_copy(update={"value": fact})._test_stated(arguments)

    def _test_stated(self, arguments: object) -> Match:
        values = values_at(arguments, self.field)
        match = self._test(values)
        if not any((as_number(value) or 0) < 0 for value in values):
            return match
        # -50,000 is neither what "at most 50" waves through nor what "more than 1,000" ignores.
        # In doubt, a rule can only tighten.
        if self.op in (Op.GT, Op.GTE):
            sizes = [v if (n := as_number(v)) is None else n.copy_abs() for v in values]
            match = max(match, self._test(sizes))
        return min(match, Match.DOUBT)

    def _test(self, values: list[Any]) -> Match:
        if self.over is Over.SUM:
            numbers = [number for value in values if (number := as_number(value)) is not None]
            if len(numbers) < len(values):
                return Match.DOUBT
            return self._compare(exact_sum(numbers))
        if self.over is Over.ALL:
            return min(map(self._compare, values), default=Match.DOUBT)
        return _any(map(self._compare, values))

    def _compare(self, found: Any) -> Match:
        if self.op in ORDERINGS:
            number = as_number(found)
            if number is None:
                return Match.DOUBT
            return Match.of(ORDERINGS[self.op](number, Decimal(self.value)))
        if self.op is Op.CONTAINS:
            return _contains(found, self.value)
        match = _any(_equals(found, value) for value in self.values)
        return match.negated() if self.op in (Op.NE, Op.NOT_IN) else match

    def phrase(self) -> str:
        subject = field_in_words(self.field)
        if EACH in self.field:
            subject = {
                Over.ANY: _("any of %s"),
                Over.ALL: _("each of %s"),
                Over.SUM: _("the sum of %s"),
            }[self.over] % subject
        parts = {"subject": subject, "values": ", ".join(map(_value_phrase, self.values))}
        return _PHRASES[self.op] % parts


def names_fact(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(f"{FACTS}.")


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal) and value.is_finite():
        return Number(value)
    if isinstance(value, str | int):
        return value
    raise ValueError(_("A value is text, a number, true or false"))


def _value_phrase(value: Any) -> str:
    if names_fact(value):
        return field_in_words(value)
    if isinstance(value, bool):
        return yes_or_no(value)
    return f"“{value}”" if isinstance(value, str) else format(Decimal(value), ",f")


def _any(matches: Iterable[Match]) -> Match:
    return max(matches, default=Match.NO)


def loosely(text: str) -> str:
    """Without what another system may ignore: case, width, spaces and invisible marks."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] not in "ZC")


def _equals(found: Any, wanted: Any) -> Match:
    if isinstance(found, bool) or isinstance(wanted, bool):
        return Match.of(found is wanted) if type(found) is type(wanted) else Match.DOUBT
    number, wanted_number = as_number(found), as_number(wanted)
    if isinstance(found, str) and isinstance(wanted, str):
        if found == wanted:
            return Match.YES
        same_number = number is not None and number == wanted_number
        return Match.DOUBT if same_number or loosely(found) == loosely(wanted) else Match.NO
    if number is None or wanted_number is None:
        return Match.DOUBT
    return Match.of(number == wanted_number)


def _contains(found: Any, wanted: Any) -> Match:
    if isinstance(found, list):
        return _any(_equals(item, wanted) for item in found)
    if not isinstance(found, str):
        return Match.DOUBT
    if str(wanted) in found:
        return Match.YES
    return Match.DOUBT if loosely(str(wanted)) in loosely(found) else Match.NO
