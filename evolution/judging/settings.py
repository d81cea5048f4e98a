"""Reading and changing how an agent is evaluated."""

from typing import Annotated, Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import Field, StrictBool, StrictInt

from agents.models import Agent, LanguageModel
from agents.publishing import lock_agent
from config.accounts.caller import Caller
from config.accounts.roles import PUBLISHERS
from config.core.checking import validate
from config.core.edits import acting_as
from config.core.errors import Forbidden, Invalid
from config.core.shapes import Frozen, NoNul
from config.core.versioned import StaleSave
from evolution.access import require_evaluator
from evolution.judging.reviews import queue_unjudged_reviews
from evolution.judging.rubric import DEFAULT_WEIGHTS, Weights
from evolution.models import EvalSettings

JUDGES = ("small_judge", "large_judge")
GUARDED = {*JUDGES, "weights", "requires_no_regression"}
"""Each can let a regression through, so they are a publisher's while publishing depends on them."""

Name = Annotated[str, Field(max_length=100), NoNul]
Count = Annotated[StrictInt, Field(ge=0)]


class SettingsChange(Frozen):
    """What is left out stays as it is."""

    small_judge: Name | None = None
    large_judge: Name | None = None
    weights: dict[Name, Weights] = Field(
        {}, max_length=200, description="By skill. The empty name is for all other cases."
    )
    requires_no_regression: StrictBool = False
    finding_percent: Count = 0
    samples_per_week: Count = 0
    hidden_percent: Count = 0
    online_percent: Count = 0
    online_per_day: Count = 0
    revision: int | None = Field(None, description="If given and outdated, nothing is changed.")


def shown_settings(settings: EvalSettings) -> dict[str, Any]:
    values = {name: getattr(settings, name) for name in SettingsChange.model_fields}
    judges = {name: values[name] and values[name].name for name in JUDGES}
    return values | judges | {"weights": {"": DEFAULT_WEIGHTS.model_dump(), **settings.weights}}


def locked_settings(agent: Agent) -> EvalSettings:
    """The agent's row is locked too, as there may be no settings yet."""
    lock_agent(agent.pk)
    return EvalSettings.of(agent)


@transaction.atomic
def change_settings(agent: Agent, change: SettingsChange, *, actor: Caller) -> EvalSettings:
    require_evaluator(agent, actor)
    settings = locked_settings(agent)
    if change.revision not in (None, settings.revision):
        raise StaleSave(_("Someone else changed “%s” after you opened it.") % settings)
    changed = _changes(settings, change)
    is_guarded = settings.requires_no_regression and changed.keys() & GUARDED
    if is_guarded and not actor.has_role(PUBLISHERS):
        raise Forbidden(
            _(
                "Only a publisher can switch off the publishing requirement, or change the judges "
                "or the weights while it is on."
            )
        )
    if changed:
        for name, value in changed.items():
            setattr(settings, name, value)
        _check(settings)
        # The first save changes the defaults, which were read as revision 0.
        settings.revision += settings._state.adding
        with acting_as(actor.username):
            settings.save()
    if changed.keys() & JUDGES:
        queue_unjudged_reviews(settings, failed_too=True)
    return settings


@transaction.atomic
def adopt_weights(agent: Agent, skill: str, weights: Weights, *, actor: Caller) -> EvalSettings:
    everything = {**locked_settings(agent).weights, skill: weights}
    return change_settings(agent, validate(SettingsChange, {"weights": everything}), actor=actor)


def _changes(settings: EvalSettings, change: SettingsChange) -> dict[str, Any]:
    values = change.model_dump(exclude_unset=True, exclude={"revision"})
    for name in values.keys() & JUDGES:
        values[name] = _judge(values[name], name)
    if "weights" in values:
        usual = {"": DEFAULT_WEIGHTS}
        stored = {skill: Weights(**shares) for skill, shares in settings.weights.items()}
        if usual | change.weights == usual | stored:
            del values["weights"]
    return {name: value for name, value in values.items() if value != getattr(settings, name)}


def _judge(name: str | None, field: str) -> LanguageModel | None:
    if name and (model := LanguageModel.objects.filter(name=name).first()):
        return model
    if name:
        raise Invalid(_("There is no model “%s”.") % name, field=field)
    return None


def _check(settings: EvalSettings) -> None:
    if settings.large_judge and settings.small_judge in (None, settings.large_judge):
        raise Invalid(_("It needs another model as the first judge."), field="large_judge")
    try:
        settings.clean_fields()
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise Invalid(messages[0], field=field) from None
