"""The two things that the go-live checklist itself does."""

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.models import User
from config.accounts.roles import INTEGRATORS
from config.core import audit
from config.core.errors import Invalid, Unavailable
from config.core.installation import absolute_url
from config.core.jobs import JobFailed
from config.core.models import Installation
from config.core.notifications.delivery import send_email


def send_test_email(*, actor: Caller) -> str:
    """To the actor's own address, which it returns. Not queued: they wait for the outcome."""
    actor.require_role(INTEGRATORS)
    address = User.objects.get(username=actor.username).email
    if not settings.EMAIL_HOST:
        raise Invalid(_("No mail server is set. Set COUNTERSIGN_EMAIL_HOST and start again."))
    if not address:
        raise Invalid(_("You have no e-mail address. An administrator can add it under People."))
    body = _("E-mail works. Links in notices to approvers will begin like this one:\n\n%s\n")
    try:
        send_email(address, _("A test from Countersign"), body % absolute_url("/approvals/"))
    except JobFailed as failure:
        raise Unavailable(str(failure)) from None
    _note("installation.email_tested", actor, email_tested=True)
    return address


def dismiss_checklist(*, actor: Caller) -> None:
    """For everyone."""
    actor.require_role(INTEGRATORS)
    _note("installation.checklist_dismissed", actor, checklist_dismissed=True)


@transaction.atomic
def _note(action: str, actor: Caller, **facts: bool) -> None:
    # Edits lock the chain before this row, to renew its stamp. The other order could deadlock.
    audit.record(action, Installation.objects.get(), actor=actor.username)
    Installation.objects.update(**facts)
