from decimal import Decimal

from django.utils.translation import gettext as _
from pydantic import Field, field_validator

from agents.rules.fields import EACH, as_number, exact_sum, values_at
from config.core.shapes import ExactNumber, Frozen


class CapSpec(Frozen):
    """A daily limit on how often an agent calls a tool, or on the sum of one field."""

    tool: str
    field: str = Field("", max_length=200)
    per_day: ExactNumber = Field(ge=0, max_digits=15, decimal_places=2)

    @field_validator("per_day")
    @classmethod
    def _without_empty_cents(cls, limit: Decimal) -> Decimal:
        return Decimal(int(limit)) if limit == int(limit) else round(limit, 2)

    def share_of(self, arguments: object) -> Decimal | None:
        """How much of the cap a call uses. None if its field is missing or not a number."""
        if not self.field:
            return Decimal(1)
        numbers = [as_number(value) for value in values_at(arguments, self.field)]
        if None in numbers:
            return None
        # A negative amount moves money too, and must not make room for more.
        return exact_sum([number.copy_abs() for number in numbers if number is not None])

    def sentence(self) -> str:
        field = self.field.replace(EACH, "")
        parts = {"tool": self.tool, "field": field, "limit": format(self.per_day, ",f")}
        if self.field:
            return _("The %(field)s of %(tool)s may add up to %(limit)s a day.") % parts
        return _("%(tool)s may be called %(limit)s times a day.") % parts
