"""What an agent's page is made of. A page is a list of these, in the order in which they show."""

import datetime
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field, StringConstraints, model_validator

from config.core.shapes import Frozen, NoNul

MAX_COMPONENTS = 100
MAX_FIELDS = 40
MAX_CHOICES = 500
MAX_TEXT_LENGTH = 10_000


def _as_typed(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
Label = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200), NoNul]
GivenLabel = Annotated[Label, Field(min_length=1)]
Prose = Annotated[str, Field(max_length=MAX_TEXT_LENGTH), NoNul, AfterValidator(_as_typed)]
ToolKey = Annotated[str, Field(min_length=1, max_length=300), NoNul]
Path = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200), NoNul]
"""Keys with dots between them, such as `bill.lines`. Empty means the whole value."""

Area = Literal["welcome", "side", "conversation"]
"""Above a new conversation, beside every conversation, or only where a turn calls for it."""


def _refuse_repeats(names: list[str]) -> None:
    if repeated := next((name for at, name in enumerate(names) if name in names[:at]), None):
        raise ValueError(_("“%s” is there twice.") % repeated)


class Text(Frozen):
    kind: Literal["text"] = "text"
    name: Name
    area: Literal["welcome", "side"] = "welcome"
    title: Label = ""
    text: Prose = ""
    """Markdown."""


class Starters(Frozen):
    """Where the agent's starter prompts stand. Without it they end the welcome."""

    kind: Literal["starters"] = "starters"
    name: Name = "starters"
    area: Literal["welcome", "side"] = "welcome"
    title: Label = ""


class FormField(Frozen):
    name: Name
    label: GivenLabel
    type: Literal["text", "money", "date", "choice", "object", "file"] = "text"
    required: bool = False
    help: Label = ""
    minimum: Label = ""
    maximum: Label = ""
    """An amount, a date as 2027-01-31, or a text's length."""
    multiline: bool = False
    currency: Annotated[Label, Field(max_length=10)] = ""
    choices: Annotated[tuple[GivenLabel, ...], Field(max_length=MAX_CHOICES)] = ()
    object_kind: Label = ""
    """The name of a kind of business object."""

    @property
    def bounds(self) -> tuple[Any, Any]:
        return self._bound(self.minimum), self._bound(self.maximum)

    def _bound(self, text: str) -> Decimal | datetime.date | int | None:
        if not text:
            return None
        try:
            if self.type == "money" and (amount := Decimal(text)).is_finite():
                return amount
            if self.type == "date":
                return datetime.date.fromisoformat(text)
            if self.type == "text" and 0 <= (length := int(text)) <= MAX_TEXT_LENGTH:
                return length
        except (InvalidOperation, ValueError):
            pass
        wanted = {
            "money": _("Write an amount, such as 1200.50."),
            "date": _("Write a date, such as 2027-01-31."),
            "text": _("Write a number of characters, up to %d.") % MAX_TEXT_LENGTH,
        }
        why = wanted.get(self.type, _("This type of field has no range."))
        raise ValueError(_("“%(text)s” cannot be a limit. %(why)s") % {"text": text, "why": why})

    @model_validator(mode="after")
    def _can_be_filled(self) -> Self:
        low, high = self.bounds
        if low is not None and high is not None and low > high:
            raise ValueError(_("The minimum is above the maximum."))
        if self.type == "choice" and not self.choices:
            raise ValueError(_("List the choices."))
        if self.type == "object" and not self.object_kind:
            raise ValueError(_("Choose the kind of business object."))
        _refuse_repeats(list(self.choices))
        return self


class Form(Frozen):
    kind: Literal["form"] = "form"
    name: Name
    area: Area = "welcome"
    title: GivenLabel
    description: Prose = ""
    fields: Annotated[tuple[FormField, ...], Field(min_length=1, max_length=MAX_FIELDS)]
    submit_label: Label = ""
    prompt: Prose = ""
    """Sent ahead of the answers. Without it, the title is."""
    agent_may_ask: bool = True

    @model_validator(mode="after")
    def _fields_differ(self) -> Self:
        _refuse_repeats([field.name for field in self.fields])
        return self


class Column(Frozen):
    path: Path
    label: GivenLabel
    format: Literal["text", "number", "money", "date"] = "text"
    total: bool = False

    @model_validator(mode="after")
    def _adds_only_numbers(self) -> Self:
        if self.total and self.format not in ("number", "money"):
            raise ValueError(_("Only numbers and money have a total."))
        return self


class Status(Frozen):
    value: GivenLabel
    label: Label = ""
    tone: Literal["good", "wait", "bad", "plain"] = "plain"


class Card(Frozen):
    """Shows under each call of its tool that succeeds. At the side, it shows the latest."""

    kind: Literal["card"] = "card"
    name: Name
    area: Literal["side", "conversation"] = "conversation"
    title: GivenLabel
    tool: ToolKey
    view: Literal["fields", "table", "status", "bar", "line"] = "fields"
    path: Path = ""
    """In the result: the rows of a table or chart, the object with the fields, or the status."""
    columns: Annotated[tuple[Column, ...], Field(max_length=MAX_FIELDS)] = ()
    """Of a chart, the first names each point and the others are its series."""
    statuses: Annotated[tuple[Status, ...], Field(max_length=MAX_FIELDS)] = ()

    @model_validator(mode="after")
    def _shows_something(self) -> Self:
        if self.view in ("fields", "table") and not self.columns:
            raise ValueError(_("Add what the card is to show."))
        if self.view in ("bar", "line") and len(self.columns) < 2:
            raise ValueError(_("A chart needs a column of labels, then one of numbers."))
        _refuse_repeats([status.value for status in self.statuses])
        return self


class LabelledArgument(Frozen):
    name: GivenLabel
    label: Label = ""


class ApprovalLayout(Frozen):
    """The arguments listed come first. All others follow, so a layout hides nothing."""

    kind: Literal["approval"] = "approval"
    name: Name
    area: Literal["conversation"] = "conversation"
    title: Label = ""
    tool: ToolKey
    arguments: Annotated[tuple[LabelledArgument, ...], Field(max_length=MAX_FIELDS)] = ()

    @model_validator(mode="after")
    def _arguments_differ(self) -> Self:
        _refuse_repeats([argument.name for argument in self.arguments])
        return self


class Button(Frozen):
    kind: Literal["button"] = "button"
    name: Name
    area: Area = "welcome"
    label: GivenLabel
    action: Literal["prompt", "form", "tool"] = "prompt"
    prompt: Prose = ""
    form: Name | Literal[""] = ""
    tool: ToolKey | Literal[""] = ""
    arguments: dict[str, Any] = Field(default_factory=dict)
    card: Name | Literal[""] = ""
    """In the conversation: the card under which it stands."""

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not getattr(self, self.action):
            missing = {
                "prompt": _("Write the prompt that the button sends."),
                "form": _("Choose the form that the button opens."),
                "tool": _("Choose the tool that the button calls."),
            }
            raise ValueError(missing[self.action])
        if self.area == "conversation" and not self.card:
            raise ValueError(_("Choose the card under which the button stands."))
        return self


Component = Annotated[
    Text | Starters | Form | Card | ApprovalLayout | Button, Field(discriminator="kind")
]


def _fits_together(page: tuple[Component, ...]) -> tuple[Component, ...]:
    _refuse_repeats([component.name for component in page])
    if sum(isinstance(component, Starters) for component in page) > 1:
        raise ValueError(_("The starter prompts stand in one place."))
    laid_out = [component.tool for component in page if isinstance(component, ApprovalLayout)]
    if len(set(laid_out)) < len(laid_out):
        raise ValueError(_("A tool has one approval card."))
    kinds = {component.name: component.kind for component in page}
    for button in (component for component in page if isinstance(component, Button)):
        names = {"button": button.label, "form": button.form, "card": button.card}
        if button.action == "form" and kinds.get(button.form) != "form":
            raise ValueError(_("“%(button)s” opens “%(form)s”, which is no form here.") % names)
        if button.area == "conversation" and kinds.get(button.card) != "card":
            raise ValueError(_("“%(button)s” is under “%(card)s”, which is no card here.") % names)
    return page


Page = Annotated[
    tuple[Component, ...], Field(max_length=MAX_COMPONENTS), AfterValidator(_fits_together)
]
