"""Any number of workers may sweep at once, or none for a while."""

import logging
from collections.abc import Callable, Iterable

from django.db.models import F
from django.utils import timezone

from agents.llm.budgets.wording import RateLimited
from config.core.errors import NotFound
from sessions.models import Firing, Run, Trigger
from sessions.triggers.firing import fire_if_due
from sessions.triggers.notices import tell_of_run

logger = logging.getLogger(__name__)


def sweep() -> None:
    due = Trigger.objects.filter(next_at__lte=timezone.now()).order_by("next_at")
    _each(fire_if_due, due.values_list("pk", flat=True))
    stopped = Firing.objects.filter(is_followed=True).exclude(run__status=Run.Status.RUNNING)
    untold = stopped.exclude(run__status=Run.Status.WAITING, told_of=F("run__stopped_at"))
    _each(tell_of_run, untold.order_by().values_list("pk", flat=True))


def _each(work: Callable[[int], None], ids: Iterable[int]) -> None:
    """One that fails is left for the next sweep, and holds up no other."""
    for pk in ids:
        try:
            work(pk)
        except (NotFound, RateLimited):
            pass  # Deleted meanwhile, or there is room again within a minute.
        except Exception:
            logger.exception("%s failed for %d", work.__name__, pk)
