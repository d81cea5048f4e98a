"""A bundle's model in the catalogue."""

from django.utils.translation import gettext as _

from agents.bundles.changes import Changes
from agents.bundles.live_values import live_values, needed_to_add, secret_removed
from agents.bundles.places import Place
from agents.bundles.shapes import (
    MODEL_OPTIONS,
    ModelEntry,
)
from agents.models import LanguageModel


def import_model(entry: ModelEntry, place: Place, changes: Changes) -> LanguageModel:
    row = LanguageModel.objects.filter(name=entry.name).first() or LanguageModel(name=entry.name)
    keys = ("model", "api_base", "api_key_env", "input_price", "output_price", *MODEL_OPTIONS)
    stated = {key: (getattr(entry, key), place / key) for key in keys}
    stated["timeout_seconds"] = (entry.timeout, place / "timeout")
    values = live_values(row, stated, changes, is_new=not row.pk)
    if not row.pk:
        changes.require_integrator(place)
        if not entry.model:
            changes.refuse(place / "model", needed_to_add(row))
    elif row.is_moved_by(values):
        # A key goes to a new address only if the bundle names it beside that address.
        secrets = dict.fromkeys(("api_key", "extra_headers", "extra_query"), "")
        has_secrets = any(getattr(row, name) for name in secrets)
        if has_secrets or (row.api_key_env and not entry.api_key_env):
            changes.notices.append(place.says(secret_removed()))
        values |= {**secrets, "api_key_env": entry.api_key_env or ""}
    elif values.get("api_key_env"):
        values["api_key"] = ""  # It would be used instead of the variable.
    if not row.pk:
        changes.notices.append(place.says(_where_it_goes(entry)))
    changes.save(row, values)
    for key, problem in row.problems() if values else ():
        changes.refuse(place / key, problem)
    return row


def _where_it_goes(entry: ModelEntry) -> str:
    text = _("Conversations will go to %s.") % (entry.api_base or entry.model)
    if entry.api_key_env:
        text += " " + _("So will the value of %s.") % entry.api_key_env
    return text
