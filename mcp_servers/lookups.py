"""What an integrator says about the facts that a write's card shows."""

from pydantic import Field

from config.core.shapes import Frozen


class Fact(Frozen):
    name: str = Field(pattern=r"^\w{1,60}$")
    """Rules test it as `@facts.NAME`."""
    label: str = Field("", max_length=100)
    path: str = Field("", max_length=200)
    """Where it is in the read's answer, or in its only row. Default: its name."""
    binding: bool = False
    """If it has changed when the call is to be sent, the call needs fresh approval."""


class LookupSpec(Frozen):
    tool: str
    """The read, such as `erp.get_supplier`."""
    arguments: dict[str, str] = {}
    facts: tuple[Fact, ...] = Field(min_length=1, max_length=30)
