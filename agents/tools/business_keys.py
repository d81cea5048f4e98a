"""Which arguments of a write can be its business key. `save_tool` is what changes the key."""

from collections.abc import Iterator
from typing import Any

from django.db.models.signals import pre_save
from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.rules.fields import EACH
from agents.rules.schemas import schema_fields
from config.core.errors import Invalid
from config.core.text import some_of
from mcp_servers.models import Effect, Tool


def key_choices(tool: Tool) -> list[str]:
    """Single values: a list or a group of fields identifies nothing."""
    return [
        path
        for path, field in schema_fields(tool.input_schema).items()
        if EACH not in path and not field.types & {"array", "object"}
    ]


def key_problems(tool: Tool) -> Iterator[str]:
    if tool.business_key and tool.effect == Effect.READ:
        yield _("%s only reads, so it needs no business key.") % tool
    choices = key_choices(tool)
    for path in tool.business_key:
        if path not in choices:
            message = _("“%(field)s” is no single value of %(tool)s. Choose from: %(known)s.")
            yield message % {"field": path, "tool": tool, "known": some_of(choices)}


@receiver(pre_save, sender=Tool)
def _refuse_unsound_key(instance: Tool, **_kwargs: Any) -> None:
    if not instance.business_key:
        return
    stored = Tool.objects.filter(pk=instance.pk).values_list("business_key", flat=True).first()
    if stored != instance.business_key and (problems := list(key_problems(instance))):
        raise Invalid(" ".join(problems), field="business_key")
