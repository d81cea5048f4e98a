"""The templates. Each one's instructions are the Markdown file of its key."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.utils.translation import gettext_lazy as _

from agents.starters.proposal import Proposal


@dataclass(frozen=True)
class Template:
    key: str
    icon: str
    name: Any
    description: Any
    needs: Any
    """The tools to tick, in words: every catalogue names its own differently."""
    questions: tuple[Any, ...]

    def proposal(self) -> Proposal:
        return Proposal(
            name=str(self.name),
            description=str(self.description),
            instructions=Path(__file__).with_name(f"{self.key}.md").read_text(encoding="utf-8"),
            suggested_questions=[str(question) for question in self.questions],
        )


TEMPLATES = (
    Template(
        "supplier-payments",
        "payments",
        _("Supplier payments"),
        _("Checks an invoice against its order and earlier payments, then proposes the payment."),
        _("Needs tools that look up invoices, suppliers and balances, and one that pays."),
        (_("Which approved invoices are due this week?"), _("Check an invoice before I pay it")),
    ),
    Template(
        "bank-reconciliation",
        "account_balance",
        _("Bank reconciliation"),
        _("Matches statement lines to the ledger and explains what is left over."),
        _("Needs tools that read bank statements and ledger entries. One that posts is optional."),
        (_("Reconcile last month's main account"), _("Which lines are unmatched after 30 days?")),
    ),
    Template(
        "billing-questions",
        "request_quote",
        _("Billing questions"),
        _("Traces a charge to its contract and usage, and proposes a credit if it is wrong."),
        _("Needs tools that read invoices, contracts and usage. One that credits is optional."),
        (_("Why is a customer's bill higher this month?"), _("Check a disputed charge")),
    ),
    Template(
        "overdue-invoices",
        "schedule_send",
        _("Overdue invoices"),
        _("Ranks what customers owe and drafts reminders that fit each case."),
        _("Needs tools that read open invoices and receipts. One that sends messages is optional."),
        (_("Whom should we chase first today?"), _("Draft a reminder for our oldest invoice")),
    ),
)
