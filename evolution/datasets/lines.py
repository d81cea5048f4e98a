"""A case as people write it: the body of a REST call, and a line of JSON Lines."""

from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple

from django.utils.translation import gettext as _
from pydantic import Field

from config.core import exact_json
from config.core.checking import validate
from config.core.errors import Invalid, Problems, about
from config.core.shapes import Frozen, NoNul
from evolution.evaluation.shapes import CaseContent, Check, RecordedCall, Said
from evolution.models import EvalCase
from sessions.engine.starting import Caption, MessageText

MAX_CASES_PER_FILE = 5000
MAX_PROBLEMS = 50

SkillName = Annotated[str, Field(max_length=100), NoNul]
Intent = Annotated[str, Field(max_length=300), NoNul]


class CaseLine(Frozen):
    """It has no `files`: naming one would be a way to read another person's."""

    input: MessageText
    history: tuple[Said, ...] = Field((), max_length=200)
    recorded: tuple[RecordedCall, ...] = Field((), max_length=200)
    checks: tuple[Check, ...] = Field((), max_length=50)
    expected: Caption = ""
    tier: EvalCase.Tier | None = None
    skill: SkillName = ""
    intent: Intent = ""

    def as_case(self, tier: str, origin: str) -> EvalCase:
        """Not yet saved. The line's own tier comes before the given one."""
        case = EvalCase(tier=self.tier or tier, origin=origin, skill=self.skill, intent=self.intent)
        case.content = CaseContent(**{k: v for k, v in self if k in CaseContent.model_fields})
        return case


class Placed(NamedTuple):
    where: str
    """Its file and its row or line, for messages."""
    line: CaseLine


def check_count(name: str, count: int) -> None:
    if count > MAX_CASES_PER_FILE:
        raise Problems([about(name, _("A file holds at most %d cases.") % MAX_CASES_PER_FILE)])


def refuse_if_any(problems: list[str]) -> None:
    if more := len(problems[MAX_PROBLEMS:]):
        problems = [*problems[:MAX_PROBLEMS], _("There are %d more problems.") % more]
    if problems:
        raise Problems(problems)


def read_lines(name: str, text: str) -> list[Placed]:
    # Not splitlines: a JSON string may hold a bare U+2028.
    lines = [(n, line) for n, line in enumerate(text.split("\n"), start=1) if line.strip()]
    check_count(name, len(lines))
    placed, problems = [], []
    for number, line in lines:
        where = _("%(file)s, line %(line)d") % {"file": name, "line": number}
        try:
            placed.append(Placed(where, validate(CaseLine, _object_on(line))))
        except Invalid as fault:
            problems.append(about(", ".join(filter(None, [where, fault.field])), fault.message))
    refuse_if_any(problems)
    return placed


def _object_on(line: str) -> dict[str, Any]:
    advice = _("Write each case as one JSON object on one line.")
    try:
        value = exact_json.loads(line)
    except ValueError as error:
        problem = _("Not valid JSON (%s).") % error
        raise Invalid(f"{problem} {advice}") from None
    if not isinstance(value, dict):
        raise Invalid(advice)
    return value


def write_lines(cases: Iterable[EvalCase], *, with_tier: bool) -> bytes:
    """Cases with attached files are left out: without them they would ask something else."""
    lines = []
    for case in cases:
        labels = {"tier": with_tier and case.tier, "skill": case.skill, "intent": case.intent}
        if not case.data.get("files"):
            stated = {name: value for name, value in labels.items() if value}
            lines.append(exact_json.encode(case.data | stated) + b"\n")
    return b"".join(lines)
