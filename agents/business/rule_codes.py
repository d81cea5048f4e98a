"""A rule that compares a declared argument with what is no code of its kind can never match."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents.business.live import Values, values_of
from agents.models import Declaration
from agents.models.business import MAX_CODE_LENGTH, value_in_words
from agents.rules.conditions import Op
from agents.rules.fields import EACH
from agents.rules.rule import Rule

MAX_HINTS = 5
MAX_REPORTED = 10

_WHOLE_CODES = (Op.EQ, Op.NE, Op.IN, Op.NOT_IN)


def code_problems(rule: Rule) -> Iterator[str]:
    conditions = [each for each in rule.when if each.op in _WHOLE_CODES and not each.fact_compared]
    if not conditions:
        return
    server, _dot, name = rule.tool.partition(".")
    declared = Declaration.objects.filter(tool__server__name=server, tool__name=name)
    kinds = {row.path.removesuffix(EACH): row.kind for row in declared.select_related("kind")}
    for condition in conditions:
        if not (kind := kinds.get(condition.field.removesuffix(EACH))):
            continue
        values = values_of(kind)
        if not (values.labels or values.retired):
            continue  # Its first sync is still to come.
        given = map(str, condition.values)
        unknown = [c for c in given if c not in values.labels and c not in values.retired]
        for code in unknown[:MAX_REPORTED]:
            problem = _(
                "A rule compares “%(field)s” of %(tool)s with “%(code)s”, which is no code of the "
                "kind “%(kind)s”."
            )
            parts = {"field": condition.field, "tool": rule.tool, "kind": kind.label}
            yield problem % {**parts, "code": code[:MAX_CODE_LENGTH]} + _hint(code, values)


def _hint(text: str, values: Values) -> str:
    near = values.resembling(text)
    codes = near[:MAX_HINTS] or (list(values.labels) if len(values.labels) <= MAX_HINTS else [])
    listed = ", ".join(value_in_words(code, values.labels[code]) for code in codes)
    if near:
        return " " + _("Did you mean %s? Write only the code.") % listed
    return " " + _("Its codes are: %s.") % listed if codes else ""
