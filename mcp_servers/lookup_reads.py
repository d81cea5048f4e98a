"""A fact lookup runs unapproved, so its tool can be neither deleted nor marked as a write."""

from typing import Any

from django.db.models.signals import pre_save
from django.dispatch import receiver
from django.utils.translation import gettext as _

from config.core.console.uses import describes_use_by
from config.core.errors import Invalid
from mcp_servers.models import Effect, FactLookup, Tool
from mcp_servers.python.toolkits import declared_effect


@describes_use_by(FactLookup)
def as_use(row: FactLookup) -> str:
    message = _("The cards of %(write)s show facts from %(read)s")
    return message % {"write": row.tool, "read": row.lookup}


def why_it_must_read(tool: Tool) -> str | None:
    row = FactLookup.objects.filter(lookup=tool.pk, lookup__effect=Effect.READ).first()
    # Start-up must be able to store the effect that a tool's code declares.
    if row is None or declared_effect(tool):
        return None
    return _("%s, so it must stay a read. Remove that lookup first.") % as_use(row)


@receiver(pre_save, sender=Tool)
def _keep_reading(instance: Tool, **_kwargs: Any) -> None:
    if instance.pk and instance.effect != Effect.READ and (problem := why_it_must_read(instance)):
        raise Invalid(problem, field="effect")
