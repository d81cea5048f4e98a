"""Finding the sessions in which people have said something new. A turn pays nothing for it."""

from datetime import timedelta

from django.db.models import Exists, F, OuterRef, Q, Subquery
from django.utils import timezone

from agents.behaviour import Memory
from agents.compiled import compiled_version
from agents.live import published_agents
from config.core.installation import read_live_stamp
from evolution.models import MemoryExtraction
from evolution.requeuing import queue_again
from sessions.models import Run, Session

LOOK_BACK = timedelta(days=30)
SESSIONS_PER_SWEEP = 200


def collects(settings: Memory) -> bool:
    return settings.enabled and settings.collect != "when_asked"


def queue_extractions() -> None:
    for agent in published_agents(read_live_stamp()):
        assert agent.version
        try:
            settings = compiled_version(agent.version).snapshot.memory
        except ValueError:  # Start-up reports a version that cannot be read.
            continue
        if collects(settings) and agent.stop_reason is None:
            _queue(agent.id, settings)


def _queue(agent_id: int, settings: Memory) -> None:
    now = timezone.now()
    quiet_for = timedelta(minutes=settings.idle_minutes if settings.collect == "when_idle" else 0)
    runs = Run.objects.filter(session=OuterRef("pk"))
    last_end = runs.filter(stopped_at__isnull=False).order_by("-stopped_at").values("stopped_at")
    sessions = (
        Session.objects.filter(
            ~Exists(runs.filter(status__in=Run.ACTIVE)),
            agent=agent_id,
            updated_at__gte=now - LOOK_BACK,
            parent=None,
            rehearsal=False,
            deleted_at=None,
            memory_extraction__due_at=None,
        )
        .annotate(ended_at=Subquery(last_end[:1]))
        .filter(
            Q(memory_extraction=None) | Q(memory_extraction__queued_for__lt=F("ended_at")),
            ended_at__lte=now - quiet_for,
        )
    )
    for session_id, ended_at in sessions.values_list("pk", "ended_at")[:SESSIONS_PER_SWEEP]:
        job = MemoryExtraction(session_id=session_id, queued_for=ended_at)
        MemoryExtraction.objects.bulk_create([job], ignore_conflicts=True)
        queue_again(MemoryExtraction.objects.filter(pk=session_id), queued_for=ended_at)
