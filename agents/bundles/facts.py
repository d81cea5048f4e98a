"""A write's fact lookups in a bundle. They come last: they span servers, and rules test them."""

from django.utils.translation import gettext as _

from agents.bundles.changes import Changes, describe
from agents.bundles.places import Place
from agents.tools.fact_lookups import joint_problems, lookup_problems, set_fact_lookups
from config.accounts.roles import INTEGRATORS
from mcp_servers.lookups import LookupSpec
from mcp_servers.models import FactLookup, Tool


def import_facts(
    tool: Tool, specs: tuple[LookupSpec, ...], place: Place, unread: set[str], changes: Changes
) -> None:
    """Adding a lookup is like adding any entry. Changing or removing one is a live change."""
    unmatched = list(FactLookup.objects.filter(tool=tool))
    kept, new = [], []
    for index, spec in enumerate(specs):
        if same := next((row for row in unmatched if row.as_spec() == spec), None):
            unmatched.remove(same)
            kept.append(same)
        else:
            new.append((spec, place / index))
    if not new and not unmatched:
        return
    if not changes.actor.has_role(INTEGRATORS):
        message = _("They differ here, and changing them needs the role integrators. ")
        changes.refuse(place, message + _("Remove the key to keep them."))
        return
    known_problems = len(changes.problems)
    if unmatched and not changes.update_live:
        difference = _("Here it has these, and the bundle states otherwise: %s.")
        changes.refuse_live_change(place, difference % "; ".join(map(_in_words, unmatched)))
    reads, made = Tool.objects.by_key(spec.tool for spec, _place in new), []
    for spec, its_place in new:
        if spec.tool not in reads:
            if spec.tool.partition(".")[0] not in unread:
                message = _("The catalogue has no such tool. Write it as server.tool.")
                changes.refuse(its_place / "tool", message)
            return
        row = next((row for row in unmatched if row.lookup == reads[spec.tool]), None)
        if row:
            unmatched.remove(row)
        before = row and _in_words(row)
        row = row or FactLookup(tool=tool, lookup=reads[spec.tool])
        vars(row).update(spec.columns())
        kept.append(row)
        parts = {"row": describe(row), "old": before, "new": _in_words(row)}
        words = (
            _("Changed %(row)s from %(old)s to %(new)s") if before else _("Added %(row)s: %(new)s")
        )
        made.append(words % parts)
        for problem in lookup_problems(row):
            changes.refuse(its_place, problem)
    for problem in joint_problems(tool, kept):
        changes.refuse(place, problem)
    if len(changes.problems) == known_problems:
        changes.made += [*made, *(_("Removed %s") % describe(row) for row in unmatched)]
        set_fact_lookups(tool, kept, actor=changes.actor)


def _in_words(row: FactLookup) -> str:
    spec = row.as_spec()
    arguments = ", ".join(f"{name}={path}" for name, path in spec.arguments.items())
    return f"{spec.tool}({arguments}) → {'; '.join(fact.in_words() for fact in spec.facts)}"
