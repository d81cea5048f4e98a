"""A page in words: what each component is, and how two pages differ."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from django.utils.translation import gettext as _

from agents.pages.components import (
    ApprovalLayout,
    Button,
    Card,
    Column,
    Component,
    Form,
    FormField,
    Page,
    Starters,
    Text,
)
from config.core import exact_json


def heading(component: Component) -> str:
    match component:
        case Text():
            return _("Text “%s”") % (component.title or component.name)
        case Starters():
            return _("Starter prompts")
        case Form():
            return _("Form “%s”") % component.title
        case Card():
            return _("Card “%s”") % component.title
        case ApprovalLayout():
            return _("Approval card of %s") % component.tool
        case Button():
            return _("Button “%s”") % component.label


def in_words(component: Component) -> str:
    """All that it does, a line for each thing. A reviewer sees nothing else of it."""
    parts = {"name": component.name, "area": _area(component.area)}
    return "\n".join(
        filter(None, [_("%(area)s. Short name: %(name)s") % parts, *_lines(component)])
    )


def page_in_words(page: Page) -> str:
    return "\n\n".join(f"{heading(component)}\n{in_words(component)}" for component in page)


def page_changes(old: Page, new: Page) -> Iterator[tuple[str, str | None, str | None]]:
    """What each difference is about, and what that was and is."""
    before, after = ({component.name: component for component in page} for page in (old, new))
    for name, now in after.items():
        was = before.get(name)
        words = in_words(was) if was else None, in_words(now)
        if words[0] != words[1]:
            yield heading(now), *words
    for name, was in before.items():
        if name not in after:
            yield heading(was), in_words(was), None
    for area in dict.fromkeys(component.area for component in new):
        stayed = {
            n for n in before.keys() & after.keys() if before[n].area == after[n].area == area
        }
        orders = [[each.name for each in page if each.name in stayed] for page in (old, new)]
        for name in _moved(*orders):
            label = _("%s, moved") % heading(after[name])
            yield label, _position(before[name], old), _position(after[name], new)


def _moved(old: list[str], new: list[str]) -> list[str]:
    """Those that were moved, and not the ones that only made room for them."""
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    in_place = {name for _old, start, size in blocks for name in new[start : start + size]}
    return [name for name in new if name not in in_place]


def _position(component: Component, page: Page) -> str:
    neighbours = [each for each in page if each.area == component.area]
    at = neighbours.index(component)
    parts = {"area": _area(component.area), "number": at + 1, "other": heading(neighbours[at - 1])}
    if at == 0:
        return _("%(area)s: first.") % parts
    return _("%(area)s: number %(number)d, after %(other)s.") % parts


def _area(area: str) -> str:
    return {
        "welcome": _("In the welcome"),
        "side": _("In the side panel"),
        "conversation": _("In the conversation"),
    }[area]


def _said(template: str, value: str) -> str:
    return template % value if value else ""


def _lines(component: Component) -> Iterator[str]:
    if not isinstance(component, Button):
        yield _said(_("Title: %s"), component.title)
    match component:
        case Text():
            yield _said(_("Text: %s"), component.text)
        case Form():
            yield _said(_("Description: %s"), component.description)
            yield from map(_field, component.fields)
            yield _said(_("Its button: %s"), component.submit_label)
            yield _said(_("Sent ahead of the answers: %s"), component.prompt)
            yield _("The agent may ask for it.") if component.agent_may_ask else ""
        case Card():
            yield from _card(component)
        case ApprovalLayout():
            yield _("Tool: %s") % component.tool
            for argument in component.arguments:
                labelled = _("%(name)s is labelled “%(label)s”.") % dict(argument)
                yield labelled if argument.label else _("%s keeps its name.") % argument.name
            yield _("Any other argument follows.")
        case Button():
            yield from _button(component)


def _field(field: FormField) -> str:
    types = {
        "text": _("text of several lines") if field.multiline else _("text"),
        "money": _("money"),
        "date": _("date"),
        "choice": _("one of %s") % ", ".join(f"“{choice}”" for choice in field.choices),
        "object": _("a business object of the kind %s") % field.object_kind,
        "file": _("file"),
    }
    details = [
        types[field.type],
        field.currency,
        _("required") if field.required else _("optional"),
        _said(_("at least %s"), field.minimum),
        _said(_("at most %s"), field.maximum),
        _said(_("with the help “%s”"), field.help),
    ]
    parts = {**dict(field), "details": ", ".join(filter(None, details))}
    return _("Field “%(label)s” (%(name)s): %(details)s") % parts


def _card(card: Card) -> Iterator[str]:
    views = {
        "fields": _("Fields from the result of %s"),
        "table": _("A table from the result of %s"),
        "status": _("A status badge from the result of %s"),
        "bar": _("A bar chart from the result of %s"),
        "line": _("A line chart from the result of %s"),
    }
    tones = {"good": _("good"), "wait": _("waiting"), "bad": _("bad"), "plain": _("plain")}
    yield views[card.view] % card.tool
    yield _said(_("Found at: %s"), card.path)
    yield from map(_column, card.columns)
    for status in card.statuses:
        parts = {"value": status.value, "label": status.label or status.value}
        yield _("“%(value)s” shows as “%(label)s”: %(tone)s") % (
            parts | {"tone": tones[status.tone]}
        )


def _column(column: Column) -> str:
    formats = {"text": _("text"), "number": _("number"), "money": _("money"), "date": _("date")}
    shown = formats[column.format]
    parts = {
        "label": column.label,
        "path": column.path or _("the whole value"),
        "format": _("%s, with a total") % shown if column.total else shown,
    }
    return _("“%(label)s” shows %(path)s: %(format)s") % parts


def _button(button: Button) -> Iterator[str]:
    yield _("Label: %s") % button.label
    if button.area == "conversation":
        yield _("Under the card “%s”") % button.card
    call = {"tool": button.tool, "arguments": exact_json.dumps(button.arguments)}
    yield {
        "prompt": _("Sends the prompt: %s") % button.prompt,
        "form": _("Opens the form “%s”") % button.form,
        "tool": _("Calls %(tool)s with %(arguments)s") % call,
    }[button.action]
