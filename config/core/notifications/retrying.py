from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from config.core import audit
from config.core.errors import Forbidden
from config.core.models import Notice

RETRY_NOTICES = "core.retry_notice"
CAN_BE_RETRIED = (Notice.State.FAILED, Notice.State.RETRYING)


@transaction.atomic
def retry_notice(notice: Notice, *, actor: Any) -> bool:
    """Make a notice whose last attempt failed due at once. False if it has moved on since."""
    if not actor.has_perm(RETRY_NOTICES):
        raise Forbidden(_("This needs the role integrators."))
    failed = Notice.objects.filter(pk=notice.pk, state__in=CAN_BE_RETRIED)
    if not failed.update(state=Notice.State.PENDING, due_at=timezone.now()):
        return False
    audit.record("notice.retried", notice, actor=actor.username)
    return True
