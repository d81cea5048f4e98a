"""New words on an approval card, which could mislead those who sign."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents.loosening.replacements import replacements
from agents.pages.components import ApprovalLayout
from agents.snapshot import Snapshot


def new_labels(old: Snapshot | None, new: Snapshot) -> Iterator[str]:
    """Approvers sign what they read. Only order, and the tool's own words, cannot mislead."""
    before = _layouts(old) if old else {}
    for was, now in replacements(old, new) if old else ():
        if was.key in before and was.input_schema == now.input_schema:
            before.setdefault(now.key, before[was.key])
    for tool, layout in _layouts(new).items():
        earlier = before.get(tool)
        if layout.title not in ("", earlier and earlier.title):
            yield _("Approvers will see %(tool)s titled “%(title)s”.") % dict(layout)
        for argument in layout.arguments:
            is_own_name = argument.label.casefold() in ("", *_spellings(argument.name))
            if not is_own_name and argument not in (earlier.arguments if earlier else ()):
                message = _("Approvers will see “%(name)s” of %(tool)s labelled “%(label)s”.")
                yield message % {"tool": tool, **dict(argument)}


def _spellings(name: str) -> tuple[str, str]:
    return name.casefold(), name.casefold().replace("_", " ")


def _layouts(snapshot: Snapshot) -> dict[str, ApprovalLayout]:
    return {each.tool: each for each in snapshot.page if isinstance(each, ApprovalLayout)}
