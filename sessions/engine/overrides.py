"""Settings for one run, from request headers. They beat the agent's own."""

import uuid
from collections.abc import Callable
from typing import Any

from django.utils.translation import gettext as _
from pydantic import Field

from agents.live import live_model
from agents.models import LanguageModel
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.core.checking import validate
from config.core.errors import Forbidden, Invalid
from config.core.shapes import ExactNumber, Frozen


class Overrides(Frozen):
    temperature: ExactNumber | None = Field(None, alias="X-Temperature", ge=0, le=2, max_digits=10)
    top_p: ExactNumber | None = Field(None, alias="X-Top-P", ge=0, le=1, max_digits=10)
    max_tokens: int | None = Field(None, alias="X-Max-Tokens", ge=1, le=1_000_000)
    # Not `{1,50}`: with \w, that compiles to 7 MB.
    name: str | None = Field(None, alias="X-Model-Name", pattern=r"^[-\w]+$", max_length=50)
    max_steps: int | None = Field(None, alias="X-Max-Iters", ge=1, le=200)
    plan: bool | None = Field(None, alias="X-Enable-Plan")


HEADERS = [str(field.alias) for field in Overrides.model_fields.values()]


def read_overrides(
    header: Callable[[bytes], str], caller: Caller, stamp: uuid.UUID
) -> dict[str, Any] | None:
    """What to store with the run, or None if the request overrides nothing."""
    given = {name: value for name in HEADERS if (value := header(name.lower().encode()))}
    if not given:
        return None
    if not caller.may_override_settings:
        message = _("Overriding an agent's settings needs a role, or the group run_overriders.")
        raise Forbidden(message, field=next(iter(given)))
    overrides = validate(Overrides, given)
    if overrides.name:
        try:
            live_model(stamp, overrides.name)
        except LanguageModel.DoesNotExist:
            raise Invalid(_("No model of this name is registered."), field="X-Model-Name") from None
    return overrides.model_dump(exclude_none=True)


def with_overrides(snapshot: Snapshot, overrides: dict[str, Any]) -> Snapshot:
    of_model = {
        name: value for name, value in overrides.items() if name not in ("max_steps", "plan")
    }
    model = snapshot.model.model_copy(update=of_model)
    steps = overrides.get("max_steps", snapshot.max_steps)
    plan_mode = overrides.get("plan", snapshot.plan_mode)
    return snapshot.model_copy(update={"model": model, "max_steps": steps, "plan_mode": plan_mode})
