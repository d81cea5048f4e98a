"""Which models a request goes to, in order, and the switch that sends it elsewhere."""

import uuid
from dataclasses import replace
from functools import lru_cache

from django.db import transaction
from django.utils.translation import gettext as _

from agents.llm.endpoint import ModelEndpoint, breaker_subject
from agents.models import LanguageModel, ModelRedirect
from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS, PUBLISHERS
from config.core import audit, broadcast
from config.core.breakers import CLOSED, live_breakers
from config.core.errors import Invalid
from config.core.installation import renew_live_stamp

REDIRECTED = "model.redirected"
MAX_REASON_LENGTH = 300


@lru_cache(maxsize=256)
def live_route(stamp: uuid.UUID, name: str) -> ModelEndpoint:
    """The model that serves this name now, linked to its fallbacks. None of them comes twice."""
    redirects = _redirects()
    rows: dict[int, LanguageModel] = {}
    wanted: int | None = LanguageModel.objects.values_list("pk", flat=True).get(name=name)
    while wanted and (serving := _path(wanted, redirects)[-1]) not in rows:
        rows[serving] = LanguageModel.objects.get(pk=serving)
        wanted = rows[serving].fallback_id
    route = None
    for row in reversed(rows.values()):
        breaker = live_breakers(stamp).get(breaker_subject(row.name), CLOSED)
        route = replace(ModelEndpoint.of(row), breaker=breaker, fallback=route)
    assert route
    return route


def _redirects() -> dict[int, int]:
    return dict(ModelRedirect.objects.values_list("model", "target"))


def _path(model_id: int, redirects: dict[int, int]) -> list[int]:
    path = [model_id]
    while (target := redirects.get(path[-1])) and target not in path:
        path.append(target)
    return path


def may_redirect(actor: Caller) -> bool:
    return actor.has_role(PUBLISHERS, INTEGRATORS)


@transaction.atomic
def redirect_model(
    model: LanguageModel, target: LanguageModel, *, reason: str, actor: Caller
) -> None:
    """Send the model's traffic to the target, from each run's next step."""
    actor.require_role(PUBLISHERS, INTEGRATORS)
    if not reason.strip() or len(reason) > MAX_REASON_LENGTH or "\0" in reason:
        message = _("Say why, in at most %d characters.") % MAX_REASON_LENGTH
        raise Invalid(message, field="reason")
    audit.lock_chain()
    if model.pk in _path(target.pk, _redirects()):
        raise Invalid(_("The traffic would come back to “%s”.") % model, field="to")
    values = {"target": target, "reason": reason.strip(), "set_by": actor.username}
    ModelRedirect.objects.filter(model=model).delete()
    ModelRedirect.objects.create(model_id=model.pk, **values)
    _announce("languagemodel.redirected", model, actor, to=target.name, reason=reason)


@transaction.atomic
def end_redirect(model: LanguageModel, *, actor: Caller) -> None:
    actor.require_role(PUBLISHERS, INTEGRATORS)
    audit.lock_chain()
    if ModelRedirect.objects.filter(model=model).delete()[0]:
        _announce("languagemodel.redirect_ended", model, actor)


def _announce(action: str, model: LanguageModel, actor: Caller, **details: object) -> None:
    audit.record(action, model, actor=actor.username, details=details)
    renew_live_stamp()
    broadcast.send_on_commit(REDIRECTED)
