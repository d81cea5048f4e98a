"""After a stale save: the other person's changes, taken into what this person has made."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from agents.pages.saving import Design
from agents.pages.words import heading, page_changes
from config.core.console.word_diff import word_diff
from sessions.designer.sketch import Sketch


@dataclass(frozen=True)
class Merged:
    sketch: Sketch
    changes: list[tuple[str, str]]
    """The other person's: what each is about, and its difference as HTML."""
    clashes: list[str]
    """What both changed. It stays as this person has it."""


def merge(opened: Design, mine: Design, theirs: Design) -> Merged:
    was, own, other = (_by_name(Sketch.of(design)) for design in (opened, mine, theirs))
    versions = {name: (was.get(name), own.get(name), other.get(name)) for name in was | own | other}
    i_reordered = [n for n in own if n in was] != [n for n in was if n in own]
    leading, following = (own, other) if i_reordered else (other, own)
    page = [_pick(*versions[name]) for name in _woven(list(leading), list(following))]
    prompts = opened.starter_prompts, mine.starter_prompts, theirs.starter_prompts
    # Not validated: together they may be too many, which the next check says.
    sketch = Sketch.model_construct(
        page=list(filter(None, page)), starter_prompts=list(_pick(*prompts))
    )

    headings = {each.name: heading(each) for each in (*theirs.page, *mine.page)}
    clashes = [headings[name] for name, each in versions.items() if _clash(*each)]
    changes = list(page_changes(opened.page, theirs.page))
    if opened.starter_prompts != theirs.starter_prompts:
        texts = "\n".join(opened.starter_prompts), "\n".join(theirs.starter_prompts)
        changes.append((_("Starter prompts"), *texts))
    if _clash(*prompts):
        clashes.append(_("Starter prompts"))
    shown = [(label, word_diff(old or "", new or "")) for label, old, new in changes]
    return Merged(sketch, list(shown), clashes)


def _by_name(sketch: Sketch) -> dict[str, dict[str, Any]]:
    return {str(component.get("name")): component for component in sketch.page}


def _pick(was: Any, mine: Any, theirs: Any) -> Any:
    return theirs if mine == was else mine


def _clash(was: Any, mine: Any, theirs: Any) -> bool:
    return was != mine != theirs != was


def _woven(leading: list[str], following: list[str]) -> list[str]:
    """The first order. What only the second has comes after what it follows there."""
    order, at = list(leading), 0
    for name in following:
        if name not in order:
            order.insert(at, name)
        at = order.index(name) + 1
    return order
