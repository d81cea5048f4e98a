"""How an agent's page lays out an approval card: it labels and orders, and can hide nothing."""

from collections.abc import Iterable
from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString

from agents.compiled import compiled_version
from agents.pages.components import ApprovalLayout, Component
from agents.snapshot import Snapshot
from config.core.invisible import spell_out_invisible
from sessions.approvals.readable import readable, readable_pairs
from sessions.models import Run


def designed_page_of(run: Run) -> tuple[Component, ...]:
    """Of the version that the run began with, or of the draft that it rehearses."""
    if version := run.version_key:
        return compiled_version(version).snapshot.page
    if not (run.draft and run.draft.get("page")):
        return ()
    return Snapshot.model_validate(run.draft).page


def layout_of(run: Run, tool: str) -> ApprovalLayout | None:
    """A sub-agent's own, or else that of the agent that the user talks to."""
    page = designed_page_of(run) + (designed_page_of(run.root) if run.root else ())
    layouts = (each for each in page if isinstance(each, ApprovalLayout))
    return next((layout for layout in layouts if layout.tool == tool), None)


def title_of(layout: ApprovalLayout | None) -> str:
    return spell_out_invisible(layout.title) if layout else ""


def headings(names: Iterable[str], layout: ApprovalLayout | None) -> dict[str, SafeString]:
    """For each of the names: first those that the layout lists, and then all the others."""
    shown = {name: readable(name) for name in names}
    listed = {}
    for argument in layout.arguments if layout else ():
        if real := shown.pop(argument.name, None):
            label = spell_out_invisible(argument.label)
            markup = '<bdi>{}</bdi> <code class="real-name">{}</code>'
            listed[argument.name] = format_html(markup, label, real) if label else real
    return listed | shown


def laid_out(arguments: Any, layout: ApprovalLayout | None) -> SafeString:
    if not (layout and arguments and isinstance(arguments, dict)):
        return readable(arguments)
    named = headings(arguments, layout)
    return readable_pairs((heading, arguments[name]) for name, heading in named.items())
