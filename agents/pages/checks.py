"""What a page needs of the rest of its agent, and of the catalogues."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from django.utils.translation import gettext as _

from agents.arguments import BadArguments, argument_validator, check_arguments, schema_problem
from agents.models import ObjectKind
from agents.pages.components import ApprovalLayout, Button, Card, Component, Form, Page
from agents.pages.words import heading
from agents.rules.schemas import argument_names
from agents.snapshot import Snapshot
from config.core.text import some_of
from mcp_servers.models import Tool


def page_problems(snapshot: Snapshot) -> list[str]:
    """Any of these keeps it from being published."""
    return [problem for _name, problem in problems_by_component(snapshot)]


def problems_by_component(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    """Each problem, after the name of the component that has it."""
    if not snapshot.page:
        return
    own = {pin.key: pin.input_schema for pin in snapshot.tools}
    delegated = Tool.objects.by_key(snapshot.delegated_tools).values()
    in_reach = {tool.key: tool.input_schema for tool in delegated} | own
    wanted = kinds_asked_for(snapshot.page)
    kinds = set(ObjectKind.objects.filter(name__in=wanted).values_list("name", flat=True))
    for component in snapshot.page:
        for problem in _problems(component, own, in_reach, kinds):
            parts = {"component": heading(component), "problem": problem}
            yield component.name, _("%(component)s: %(problem)s") % parts


def kinds_asked_for(page: Page) -> set[str]:
    """The names of the kinds of business object that its forms have fields for."""
    fields = (field for each in page if isinstance(each, Form) for field in each.fields)
    return {field.object_kind for field in fields if field.type == "object"}


def _problems(
    component: Component,
    own: Mapping[str, dict[str, Any]],
    in_reach: Mapping[str, dict[str, Any]],
    kinds: Collection[str],
) -> Iterator[str]:
    match component:
        case Card(tool=tool) | ApprovalLayout(tool=tool) if tool not in in_reach:
            yield _("%s is not one of the agent's tools.") % tool
        case ApprovalLayout():
            yield from _layout_problems(component, argument_names(in_reach[component.tool]))
        case Button(action="tool", tool=tool) if tool not in own:
            yield _("%s is not one of the agent's own tools.") % tool
        case Button(action="tool", tool=tool) if not schema_problem(own[tool]):
            try:
                check_arguments(argument_validator(own[tool]), component.arguments)
            except BadArguments as misfit:
                yield str(misfit)
        case Form():
            for name in sorted(kinds_asked_for((component,)).difference(kinds)):
                yield _("There is no kind of business object “%s”.") % name


def _layout_problems(layout: ApprovalLayout, names: list[str]) -> Iterator[str]:
    """An approver must be able to tell which argument a value belongs to."""
    labelled: dict[str, str] = {}
    for argument in layout.arguments:
        parts = {"tool": layout.tool, "name": argument.name, "label": argument.label}
        if argument.name not in names:
            parts["known"] = some_of(names)
            yield _("%(tool)s has no argument “%(name)s”. It has: %(known)s.") % parts
        if not argument.label:
            continue
        read = as_read(argument.label)
        namesake = next((name for name in names if as_read(name) == read), None)
        if not read:
            yield _("The label of “%(name)s” needs a letter or a digit.") % parts
        elif namesake and read != as_read(argument.name):
            yield _("“%(name)s” is labelled “%(label)s”, the name of another argument.") % parts
        elif labelled.setdefault(read, argument.name) != argument.name:
            parts["other"] = labelled[read]
            yield _("“%(other)s” and “%(name)s” have the same label, “%(label)s”.") % parts


def as_read(label: str) -> str:
    """Case, spacing, punctuation and invisible marks do not tell two labels apart."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", label).casefold())
