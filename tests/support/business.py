"""Kinds, declarations and grants that a test does not care to click through."""

from agents.business.values import Entry, store_values
from agents.models import ObjectKind, ValueSource, ValueSync
from tests.support import builders

ENTITIES = {"DE01": "Acme GmbH", "FR01": "Acme SARL", "00420": "Acme Prague"}


def add_kind(name="entity", values=ENTITIES, *, on=(), **fields):
    """Each of `on` is a tool's key and the path of its argument."""
    kind = ObjectKind.objects.create(name=name, label=name.title(), **fields)
    if values:
        entries = [Entry(*each) for each in values.items()]
        store_values(kind, entries, actor=builders.TRUSTED, origin="a test")
    for key, path in on:
        kind.declarations.create(tool=builders.tool(key), path=path)
    return kind


def grant(kind, holder, *codes):
    """With no codes, all values."""
    who = {"group": builders.group(holder)} if isinstance(holder, str) else {"user": holder}
    return kind.grants.create(**who, codes=list(codes), all_values=not codes)


def add_kind_with_all_parts(agent, tool):
    kind = add_kind(owner=agent.owner, on=[(tool.key, "payee")])
    agent.scopes.create(kind=kind, codes=["DE01"])
    grant(kind, "germany", "DE01")
    source = ValueSource.objects.create(kind=kind, tool=tool, runs_as=agent.owner)
    ValueSync.objects.create(source=source, state="done", due_at=None)
    return kind


def stored(kind):
    return {value.code: (value.label, value.active) for value in kind.entries.all()}
