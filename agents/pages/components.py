"""What an agent's page is made of. A page is a list of these, in the order in which they show."""

import datetime
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field, StringConstraints, model_validator

from config.core import exact_json
from config.core.shapes import Frozen, NoNul
from config.core.text import tidy

MAX_COMPONENTS = 100
MAX_FIELDS = 40
MAX_CHOICES = 500
MAX_TEXT_LENGTH = 10_000


Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
Label = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200), NoNul]
GivenLabel = Annotated[Label, Field(min_length=1)]
Prose = Annotated[str, Field(max_length=MAX_TEXT_LENGTH), NoNul, AfterValidator(tidy)]
ToolKey = Annotated[str, Field(min_length=1, max_length=300), NoNul]
Path = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200), NoNul]
"""Keys with dots between them, such as `bill.lines`. Empty means the whole value."""

Area = Literal["welcome", "side", "conversation"]
"""Above a new conversation, beside every conversation, or only where a turn calls for it."""


class Misfit(ValueError):
    """A fault of a whole, which says under which of its keys a person can mend it."""

    def __init__(self, message: str, *where: str | int) -> None:
        super().__init__(message)
        self.where = where


def _refuse_repeats(names: list[str], key: str, *inner: str) -> None:
    for at, name in enumerate(names):
        if name in names[:at]:
            raise Misfit(_("“%s” is there twice.") % name, key, at, *inner)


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
        return self._bound("minimum"), self._bound("maximum")

    def _bound(self, key: str) -> Decimal | datetime.date | int | None:
        if not (text := getattr(self, key)):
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
        raise Misfit(_("“%(text)s” cannot be a limit. %(why)s") % {"text": text, "why": why}, key)

    @model_validator(mode="after")
    def _can_be_filled(self) -> Self:
        low, high = self.bounds
        if low is not None and high is not None and low > high:
            raise Misfit(_("The minimum is above the maximum."), "minimum")
        if self.type == "choice" and not self.choices:
            raise Misfit(_("List the choices."), "choices")
        if self.type == "object" and not self.object_kind:
            raise Misfit(_("Choose the kind of business object."), "object_kind")
        _refuse_repeats(list(self.choices), "choices")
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
        _refuse_repeats([field.name for field in self.fields], "fields", "name")
        return self


class Column(Frozen):
    path: Path
    label: GivenLabel
    format: Literal["text", "number", "money", "date"] = "text"
    total: bool = False

    @model_validator(mode="after")
    def _adds_only_numbers(self) -> Self:
        if self.total and self.format not in ("number", "money"):
            raise Misfit(_("Only numbers and money have a total."), "total")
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
            raise Misfit(_("Add what the card is to show."), "columns")
        if self.view in ("bar", "line") and len(self.columns) < 2:
            raise Misfit(_("A chart needs a column of labels, then one of numbers."), "columns")
        _refuse_repeats([status.value for status in self.statuses], "statuses", "value")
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
        _refuse_repeats([argument.name for argument in self.arguments], "arguments", "name")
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
            raise Misfit(missing[self.action], self.action)
        if self.area == "conversation" and not self.card:
            raise Misfit(_("Choose the card under which the button stands."), "card")
        if len(exact_json.dumps(self.arguments)) > MAX_TEXT_LENGTH:
            message = _("A button's arguments can have up to %d characters.") % MAX_TEXT_LENGTH
            raise Misfit(message, "arguments")
        return self


Component = Annotated[
    Text | Starters | Form | Card | ApprovalLayout | Button, Field(discriminator="kind")
]


def misfits(page: Sequence[Component]) -> Iterator[Misfit]:
    """What is wrong between components that are each sound."""
    kinds = {component.name: component.kind for component in page}
    for at, component in enumerate(page):
        earlier = page[:at]
        if any(other.name == component.name for other in earlier):
            yield Misfit(_("“%s” is there twice.") % component.name, at, "name")
        match component:
            case Starters() if any(isinstance(other, Starters) for other in earlier):
                yield Misfit(_("The starter prompts stand in one place."), at)
            case ApprovalLayout(tool=tool):
                if any(isinstance(one, ApprovalLayout) and one.tool == tool for one in earlier):
                    yield Misfit(_("A tool has one approval card."), at, "tool")
            case Button():
                names = {"button": component.label, "form": component.form, "card": component.card}
                if component.action == "form" and kinds.get(component.form) != "form":
                    message = _("“%(button)s” opens “%(form)s”, which is no form here.")
                    yield Misfit(message % names, at, "form")
                if component.area == "conversation" and kinds.get(component.card) != "card":
                    message = _("“%(button)s” is under “%(card)s”, which is no card here.")
                    yield Misfit(message % names, at, "card")


def _fits_together(page: tuple[Component, ...]) -> tuple[Component, ...]:
    if misfit := next(misfits(page), None):
        raise misfit
    return page


Page = Annotated[
    tuple[Component, ...], Field(max_length=MAX_COMPONENTS), AfterValidator(_fits_together)
]
