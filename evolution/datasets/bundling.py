"""The folder `evals/` of a bundle."""

from copy import copy

from django.utils.translation import gettext as _

from agents.bundles.changes import Changes
from agents.bundles.places import Place
from agents.bundles.sections import Part, Section, register
from agents.models import Agent
from agents.snapshot import Snapshot
from config.core.archives import as_text
from config.core.errors import about
from evolution.datasets.keeping import Shelf, protect_core_cases
from evolution.datasets.lines import read_lines, refuse_if_any, write_lines
from evolution.models import EvalCase

Tier, BUNDLE = EvalCase.Tier, EvalCase.Origin.BUNDLE
TIERS = {"evals/core.jsonl": Tier.CORE, "evals/extended.jsonl": Tier.EXTENDED}


@register
class Evals(Section):
    folder = "evals/"

    def holds(self, path: str) -> bool:
        return path in TIERS

    def read(self, part: Part, place: Place) -> list[tuple[str, EvalCase]]:
        cases, problems = [], []
        for name, tier in TIERS.items():
            data = part.files.get(name)
            for where, line in read_lines(name, as_text(name, data) if data else ""):
                if line.tier not in (None, tier):
                    problems.append(about(f"{where}, tier", _("The file's name gives the tier.")))
                cases.append((where, line.as_case(tier, BUNDLE)))
        refuse_if_any(problems)
        return cases

    def apply(
        self, agent: Agent, content: list[tuple[str, EvalCase]], place: Place, changes: Changes
    ) -> None:
        """Only cases that came from a bundle are removed. Those made in the console stay."""
        shelf = Shelf(agent)
        visible = agent.eval_cases.exclude(tier=Tier.HIDDEN).defer("data")
        stored, wanted = {case.digest: case for case in visible}, dict[str, EvalCase]()
        for where, case in content:
            if clash := shelf.clash(case):
                outcome = _("It is left out.")
                changes.notices.append(about(where, f"{clash} {outcome}"))
            else:
                wanted.setdefault(case.digest, case)
        new, changed = [], {}
        for digest, case in wanted.items():
            labels = {"tier": case.tier, "skill": case.skill, "intent": case.intent}
            if digest not in stored:
                # A copy, as a preview and the import itself share what was read.
                new.append(copy(case))
            elif any(getattr(stored[digest], name) != value for name, value in labels.items()):
                changed[stored[digest]] = labels
        gone = [c for c in stored.values() if c.origin == BUNDLE and c.digest not in wanted]
        protect_core_cases(agent, {case.tier for case in (*changed, *gone)}, changes.actor)
        for case, labels in changed.items():
            visible.filter(pk=case.pk).update(**labels)
        agent.eval_cases.filter(pk__in=[case.pk for case in gone]).delete()
        shelf.store(new, actor=changes.actor.username)
        if new or changed or gone:
            counts = {"new": len(new), "changed": len(changed), "gone": len(gone)}
            message = _("Cases: %(new)d added, %(changed)d changed, %(gone)d removed")
            changes.made.append(message % counts)

    def export(self, agent: Agent, snapshot: Snapshot) -> Part:
        """Today's cases, less those that show anyone's conversation."""
        written = agent.eval_cases.filter(source_run=None)
        files = {n: write_lines(written.filter(tier=t), with_tier=False) for n, t in TIERS.items()}
        return Part(files={name: data for name, data in files.items() if data})
