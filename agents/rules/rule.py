from django.utils.translation import gettext as _
from pydantic import Field

from agents.rules.conditions import Condition, Match
from agents.rules.sign_off import Demand, SignOff
from agents.rules.waits import wait_in_words


class Rule(SignOff):
    tool: str
    when: tuple[Condition, ...] = Field((), max_length=20)
    """All of them must hold. A rule with none matches every call."""
    reason: str = Field("", max_length=300)

    def test(self, arguments: object) -> Match:
        return min((condition.test(arguments) for condition in self.when), default=Match.YES)

    def sentence(self) -> str:
        parts = {
            "tool": self.tool,
            "conditions": _(" and ").join(condition.phrase() for condition in self.when),
            "demand": self.demand.phrase(),
        }
        if self.when:
            text = _("When %(tool)s is called and %(conditions)s, %(demand)s.") % parts
        else:
            text = _("Whenever %(tool)s is called, %(demand)s.") % parts
        return text + escalation_in_words(self.demand)


def escalation_in_words(demand: Demand) -> str:
    """Sentences to append to one about the demand."""
    sentence = " " + _("After %(wait)s, %(group)s may sign too.")
    return "".join(
        sentence % {"wait": wait_in_words(each.escalate_after_minutes), "group": each.escalate_to}
        for each in demand.signers
        if each.escalate_to
    )
