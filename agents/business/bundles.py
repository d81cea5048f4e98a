"""The key `business_objects` of a bundle. All of it is live. Grants never travel."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils.translation import gettext as _
from pydantic import Field, RootModel, StrictBool, StringConstraints

from agents.bundles.changes import Changes
from agents.bundles.places import Place
from agents.bundles.sections import Part, Section, register
from agents.business import rights
from agents.business.prompts import kinds_named, own_words
from agents.business.values import Entry, checked, store_values
from agents.models import Agent, AgentScope, Declaration, ObjectKind, PinnedTool, ValueSource
from agents.models.business import KIND_NAME
from agents.models.value_choices import MAX_CHOSEN
from agents.snapshot import Snapshot
from config.core.errors import Refusal
from config.core.shapes import Frozen, NoNul
from mcp_servers.models import Tool

MAX_EXPORTED = 1000
ALL: Literal["all"] = "all"


class Value(Frozen):
    code: str
    label: str | None = None
    active: StrictBool | None = None


class Argument(Frozen):
    tool: Annotated[str, NoNul]
    path: Annotated[str, NoNul]


class KindEntry(Frozen):
    """What is left out stays as it is."""

    label: Annotated[str, Field(min_length=1, max_length=100), NoNul] | None = None
    description: Annotated[str, Field(max_length=300), NoNul] | None = None
    restricted: StrictBool | None = None
    values: list[Value] = []
    arguments: list[Argument] = Field([], max_length=500)
    scope: Annotated[list[str], Field(max_length=MAX_CHOSEN)] | Literal["all"] | None = None


class Kinds(
    RootModel[dict[Annotated[str, StringConstraints(pattern=f"^{KIND_NAME}$")], KindEntry]]
):
    pass


@register
class BusinessObjects(Section):
    key, shape = "business_objects", Kinds

    def apply(self, agent: Agent, content: Part, place: Place, changes: Changes) -> None:
        for name, entry in content.settings.root.items() if content.settings else ():
            here, earlier_problems = place / name, len(changes.problems)
            stored = ObjectKind.objects.filter(name=name).first()
            kind = stored or ObjectKind(name=name, label=name, owner_id=changes.actor.id)
            with _refusing_at(here, changes):
                _import_settings(kind, entry, here, changes)
            if not kind.pk:
                continue
            with _refusing_at(here / "values", changes):
                _import_values(kind, entry.values, here / "values", changes, is_new=not stored)
            for index, argument in enumerate(entry.arguments):
                with _refusing_at(here / "arguments" / index, changes):
                    _import_argument(kind, argument, here / "arguments" / index, changes)
            if entry.scope is not None and len(changes.problems) == earlier_problems:
                with _refusing_at(here / "scope", changes):
                    _import_scope(agent, kind, entry.scope, here / "scope", changes)

    def export(self, agent: Agent, snapshot: Snapshot) -> Part:
        tools = Tool.objects.by_key(pin.key for pin in snapshot.tools).values()
        declared = list(Declaration.objects.filter(tool__in=tools).select_related("tool__server"))
        scopes = dict(agent.scopes.values_list("kind", "codes"))
        used = Q(pk__in=[*scopes, *(row.kind_id for row in declared)])
        kinds = ObjectKind.objects.filter(used | Q(name__in=kinds_named(own_words(snapshot))))
        entries = {
            kind.name: KindEntry(
                label=kind.label,
                description=kind.description or None,
                restricted=kind.restricted,
                values=_exported_values(kind, scopes.get(kind.pk, [])),
                arguments=[
                    Argument(tool=row.tool.key, path=row.path)
                    for row in declared
                    if row.kind_id == kind.pk
                ],
                scope=scopes.get(kind.pk, ALL),
            )
            for kind in kinds.order_by("name")
        }
        return Part(Kinds(entries)) if entries else Part()


def _exported_values(kind: ObjectKind, scope: list[str]) -> list[Value]:
    """A long or synced list is data, not configuration: only what the scope names goes along."""
    rows = kind.entries.all()
    if ValueSource.objects.filter(kind=kind).exists() or rows.count() > MAX_EXPORTED:
        rows = rows.filter(code__in=scope)
    return [
        Value(code=row.code, label=row.label or None, active=None if row.active else False)
        for row in rows
    ]


@contextmanager
def _refusing_at(place: Place, changes: Changes) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        for line in refusal.message.splitlines():
            changes.refuse(place, line)
    except ValidationError as error:
        changes.refuse(place, " ".join(error.messages))


def _import_settings(kind: ObjectKind, entry: KindEntry, place: Place, changes: Changes) -> None:
    stated = entry.model_dump(include={"label", "description", "restricted"}, exclude_none=True)
    differing = {name: value for name, value in stated.items() if getattr(kind, name) != value}
    if kind.pk and differing:
        rights.require_owner(kind, changes.actor)
        for name, value in differing.items():
            changes.require_update_live(place / name, getattr(kind, name), value)
        wanted = ObjectKind(pk=kind.pk, restricted=stated.get("restricted", kind.restricted))
        rights.require_right_to_open(wanted, changes.actor)
    changes.save(kind, differing)


def _import_values(
    kind: ObjectKind, values: list[Value], place: Place, changes: Changes, *, is_new: bool
) -> None:
    """Values that the bundle does not name stay as they are."""
    given = (Entry(**dict(value), place=f"[{index}]") for index, value in enumerate(values))
    entries = checked(given)
    rows = kind.entries.values_list("code", "label", "active") if entries else ()
    stored = {code: (label, active) for code, label, active in rows}
    differing = [
        entry
        for code, entry in entries.items()
        if code not in stored
        or entry.label not in (None, stored[code][0])
        or entry.active not in (None, stored[code][1])
    ]
    if not differing:
        return
    if not (is_new or changes.update_live):
        codes = ", ".join(entry.code for entry in differing[:10])
        changes.refuse_live_change(place, _("These are missing or differ here: %s.") % codes)
        return
    tally = store_values(kind, differing, actor=changes.actor, origin="a bundle")
    changes.made.append(_("Values of “%(kind)s”: %(tally)s") % {"kind": kind, "tally": tally})


def _import_argument(kind: ObjectKind, argument: Argument, place: Place, changes: Changes) -> None:
    """A bundle adds declarations. It never lifts one, nor gives it to another kind."""
    tool = Tool.objects.by_key([argument.tool]).get(argument.tool)
    if tool is None:
        changes.refuse(place, _("There is no tool “%s”.") % argument.tool[:300])
        return
    if kind.declarations.filter(tool=tool, path=argument.path).exists():
        return
    row = Declaration(kind=kind, tool=tool, path=argument.path)
    row.full_clean()
    rights.require_declarer(kind, [tool], changes.actor)
    if not changes.update_live and PinnedTool.objects.filter(tool=tool).exists():
        difference = _("Published agents use %s, and this argument has no kind here.") % tool
        changes.refuse_live_change(place, difference)
    changes.save(row, {})


def _import_scope(
    agent: Agent, kind: ObjectKind, scope: list[str] | str, place: Place, changes: Changes
) -> None:
    row = agent.scopes.filter(kind=kind).first()
    now, wanted = row.codes if row else ALL, ALL if scope == ALL else sorted(set(scope))
    if now == wanted:
        return
    if row or agent.current_version_id:
        words = (ALL if each == ALL else ", ".join(each)[:300] for each in (now, wanted))
        changes.require_update_live(place, *words)
    if row and wanted == ALL:
        changes.delete(row)
    else:
        AgentScope(agent=agent, kind=kind, codes=wanted).clean()
        changes.save(row or AgentScope(agent=agent, kind=kind), {"codes": wanted})
