from argparse import ArgumentParser
from dataclasses import replace
from typing import Any

from django.core.management import CommandError
from django.db import transaction

from agents.drafts import snapshot_draft
from agents.models import Agent
from config.accounts.caller import Caller
from config.accounts.models import User
from config.core import exact_json
from config.core.commands import TrustedCommand
from config.core.text import cut_short
from evolution.evaluation import reports
from evolution.evaluation.running import cancel_evaluation, start_evaluation
from evolution.evaluation.working import claim, work_on
from evolution.models import EvalCase, Evaluation

QUOTED_LENGTH = 200
TRIES = 2


def _quoted(text: str) -> str:
    """On one line, with nothing that a terminal would act on."""
    return exact_json.dumps(cut_short(text, QUOTED_LENGTH))


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


class Command(TrustedCommand):
    help = "Evaluate an agent's draft on its cases. Exits 1 if any fails, or if there are none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("--checks-only", action="store_true", help="Skip the LLM judge.")
        parser.add_argument(
            "--tier", action="append", choices=EvalCase.Tier.values, help="Default: all."
        )
        parser.add_argument("--fresh", action="store_true", help="Reuse no earlier result.")
        parser.add_argument("--user", help="Run the cases with the rights of this person.")

    def handle(self, *_args: Any, **options: Any) -> None:
        agent = Agent.objects.filter(slug=options["slug"]).first()
        if agent is None:
            raise CommandError(f"There is no agent “{options['slug']}”.")
        if not agent.eval_cases.exists():
            raise CommandError(
                f"“{agent.slug}” has no cases, so nothing was evaluated. Add some on its Test "
                "cases tab, or in evals/core.jsonl of its bundle."
            )
        command = Caller.command(self.actor_name)
        evaluation = self._start(agent, command, options)
        self.stdout.write(
            f"Evaluating the draft of {agent.slug}. Cases: {len(evaluation.case_ids)}"
        )
        try:
            work_on(evaluation, tries=TRIES)
        except KeyboardInterrupt:  # Or a worker would go on with it.
            cancel_evaluation(agent, evaluation.pk, actor=command)
            raise CommandError("Cancelled. The results so far are kept.") from None
        self._report(evaluation, command)

    @transaction.atomic
    def _start(self, agent: Agent, actor: Caller, options: dict[str, Any]) -> Evaluation:
        """Claimed before any worker can see it."""
        if options["user"]:
            if not (user := User.objects.filter(username=options["user"]).first()):
                raise CommandError(f"There is no person “{options['user']}”.")
            actor = replace(actor, id=user.pk)
        started = start_evaluation(
            agent,
            snapshot=snapshot_draft(agent),
            tiers=options["tier"] or EvalCase.Tier.values,
            is_judged=not options["checks_only"],
            may_reuse=not options["fresh"],
            actor=actor,
        )
        claimed = claim(Evaluation.objects.filter(pk=started.pk))
        assert claimed
        return claimed

    def _report(self, evaluation: Evaluation, viewer: Caller) -> None:
        report, marking = reports.report_of(evaluation), reports.Marking(evaluation)
        visible = reports.visible_results(evaluation, viewer)
        notable = [
            result
            for result in visible
            if marking.outcome(result) == "failed" or reports.unrecorded_calls(result)
        ]
        reports.record_results_read(evaluation, viewer, notable)
        for result in notable:
            self._describe(marking.shown(result))
        self.stdout.write("")
        for each in report.totals:
            counts = {"failed": each.failed, "not scored": each.unscored, "not run": each.missing}
            parts = [f"{each.tier}: {each.passed} of {each.cases} passed"]
            parts += [f"{count} {name}" for name, count in counts.items() if count]
            parts += [f"mean score {each.mean_score}"] if each.mean_score else []
            self.stdout.write(", ".join(parts))
        cost = f" Cost: {report.spent:.4f}." if report.spent else ""
        self.stdout.write(f"Results reused: {report.reused}.{cost}")
        for doubt in report.untrusted_judges:
            self.stdout.write(doubt)
        if evaluation.is_judged and not marking.has_judge:
            self.stdout.write("The agent has no judge, so only the exact checks count.")
        if report.status != Evaluation.State.DONE:
            raise CommandError(f"The evaluation is not complete. {report.error or report.label}")
        if failed := sum(each.failed for each in report.totals):
            raise CommandError(f"{failed} of {report.cases} cases failed.")

    def _describe(self, result: reports.ShownResult) -> None:
        word = "FAILED" if result.outcome == "failed" else "NOTE on"
        self.stdout.write(f"\n{word} case {result.case} ({result.tier}): {_quoted(result.input)}")
        lines = [result.error] if result.error else [f"answer: {_quoted(result.answer)}"]
        for check in result.checks:
            if not check["passed"] and not result.error:
                lines.append(f"expected: {check['check']}. {check['found']}".rstrip())
        lines += [f"no recording for: {call[:QUOTED_LENGTH]}" for call in result.unrecorded]
        if result.verdict and result.score:
            lines.append(f"score {result.score:.2f}: {result.verdict.get('remark', '')}")
        for line in lines:
            self.stdout.write(f"  {_printable(line)}")
