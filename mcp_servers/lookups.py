"""What an integrator says about a write: its business key, and the facts that its card shows."""

from typing import Annotated, Any

from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field, StrictBool

from config.core.shapes import Frozen, NoNul

MAX_KEY_PARTS, MAX_LOOKUPS, MAX_FACTS = 10, 10, 30
MAX_NAME_LENGTH, MAX_LABEL_LENGTH, MAX_PATH_LENGTH = 60, 100, 200

Path = Annotated[str, Field(max_length=MAX_PATH_LENGTH), NoNul]
BusinessKey = Annotated[
    list[Path], Field(max_length=MAX_KEY_PARTS), AfterValidator(lambda paths: sorted(set(paths)))
]
"""Sorted, so that the same arguments in another order are no change."""


class Fact(Frozen):
    name: str = Field(pattern=r"^\w+$", max_length=MAX_NAME_LENGTH)
    """Rules test it as `@facts.NAME`."""
    label: Annotated[str, Field(max_length=MAX_LABEL_LENGTH), NoNul] = ""
    path: Path = ""
    """Where it is in the read's answer, or in its only row. Default: its name."""
    binding: StrictBool = False
    """If it has changed when the call is to be sent, the call needs fresh approval."""

    def in_words(self) -> str:
        parts = {
            "name": self.name,
            "label": self.label or self.name,
            "path": self.path or self.name,
        }
        words = _("%(name)s (“%(label)s”) from %(path)s") % parts
        return _("%s, binding") % words if self.binding else words


class LookupSpec(Frozen):
    tool: Annotated[str, NoNul]
    """The read, such as `erp.get_supplier`."""
    arguments: dict[Path, Path] = {}
    facts: tuple[Fact, ...] = Field(min_length=1, max_length=MAX_FACTS)

    def columns(self) -> dict[str, Any]:
        """As a FactLookup stores them."""
        return self.model_dump(mode="json", exclude={"tool"})

    def filled(self) -> list[tuple[str, str]]:
        """For templates, where an argument named `items` would hide the dict's method."""
        return list(self.arguments.items())
