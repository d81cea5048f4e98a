"""A design as the browser holds it, which may be unfinished, and reading it back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from django.utils.translation import gettext as _
from pydantic import Field, TypeAdapter, ValidationError

from agents.admin.rules.schema import Shape
from agents.pages.components import MAX_COMPONENTS, Button, Component, Misfit, misfits
from agents.pages.saving import Design, StarterPrompts
from config.core.checking import fault_message
from config.core.shapes import Frozen
from sessions.designer.arguments import Entered, as_entered, value_of

Schemas = Mapping[str, dict[str, Any]]
"""The input schema of each tool, by its key."""

_component: TypeAdapter[Component] = TypeAdapter(Component)
_prompts: TypeAdapter[tuple[str, ...]] = TypeAdapter(StarterPrompts)
_entered = TypeAdapter(dict[str, Entered])


class Sketch(Frozen):
    page: Annotated[list[dict[str, Any]], Field(max_length=MAX_COMPONENTS)]
    starter_prompts: list[str]

    @classmethod
    def of(cls, design: Design) -> "Sketch":
        page = [
            component.model_dump(mode="json", exclude=_raw(component)) for component in design.page
        ]
        for sketched, component in zip(page, design.page, strict=True):
            if isinstance(component, Button):
                sketched["arguments"] = {n: as_entered(v) for n, v in component.arguments.items()}
        return cls(page=page, starter_prompts=list(design.starter_prompts))


def _raw(component: Component) -> set[str]:
    return {"arguments"} if isinstance(component, Button) else set()


@dataclass
class Reading:
    sound: dict[int, Component] = field(default_factory=dict)
    """The components that have no fault, by their place in the sketch."""
    starter_prompts: tuple[str, ...] = ()
    faults: list[dict[str, Any]] = field(default_factory=list)

    @property
    def design(self) -> Design:
        return Design(tuple(self.sound.values()), self.starter_prompts)

    def refuse(self, message: str, *where: str | int) -> None:
        self.faults.append({"where": where, "message": message})


def read_sketch(sketch: Sketch, schemas: Schemas) -> Reading:
    reading = Reading()
    try:
        reading.starter_prompts = _prompts.validate_python(sketch.starter_prompts)
    except ValidationError as error:
        reading.refuse(_in_words(error.errors()[0]), "starter_prompts")
    for at, sketched in enumerate(sketch.page):
        try:
            reading.sound[at] = _component.validate_python(_with_values(sketched, schemas))
        except Misfit as misfit:
            reading.refuse(str(misfit), at, *misfit.where)
        except ValidationError as error:
            for message, where in _faults(error):
                reading.refuse(message, at, *where)
    _set_misfits_aside(reading, sketch)
    return reading


def _with_values(sketched: dict[str, Any], schemas: Schemas) -> dict[str, Any]:
    if sketched.get("kind") != "button":
        return sketched
    root, values = Shape(schemas.get(str(sketched.get("tool")), {})), {}
    for name, entered in _entered.validate_python(sketched.get("arguments", {})).items():
        try:
            if entered.typed or entered.stored is not None:
                values[name] = value_of(entered, root.child(name))
        except ValueError as error:
            raise Misfit(str(error), "arguments", name) from None
    return {**sketched, "arguments": values}


def _set_misfits_aside(reading: Reading, sketch: Sketch) -> None:
    while misfit := next(misfits(reading.design.page), None):
        index, *where = misfit.where
        at = list(reading.sound)[int(index)]
        component = reading.sound.pop(at)
        # A button is not to blame while its form or card is unfinished.
        faulty = [sketch.page[i].get("name") for i in _places_of_faults(reading)]
        if where not in (["form"], ["card"]) or getattr(component, str(where[0])) not in faulty:
            reading.refuse(str(misfit), at, *where)


def _places_of_faults(reading: Reading) -> list[int]:
    return [at for fault in reading.faults if isinstance(at := fault["where"][0], int)]


def _faults(error: ValidationError) -> Iterator[tuple[str, tuple[str | int, ...]]]:
    faults = error.errors(include_input=False)
    for fault in faults:
        place = fault["loc"]
        # Pydantic counts only the sound items, so it takes a list of faulty ones for empty.
        if any(other["loc"][:-1][: len(place)] == place for other in faults if other is not fault):
            continue
        cause = fault.get("ctx", {}).get("error")
        yield _in_words(fault), (*place[1:], *getattr(cause, "where", ()))


def _in_words(fault: Any) -> str:
    wordings = {
        "string_too_short": _("This is needed."),
        "too_short": _("Add at least one."),
        "string_too_long": _("It can have up to %(max_length)d characters."),
        "too_long": _("There can be at most %(max_length)d."),
        "string_pattern_mismatch": _(
            "Use up to 40 small letters, digits and _, and begin with a letter."
        ),
    }
    if wording := wordings.get(fault["type"]):
        return wording % fault["ctx"]
    return fault_message(fault)
