"""The optimistic lock, as a form.

A form remembers the row's revision and a fingerprint of each value that it showed. If they no
longer match when it comes back, the save is refused. The form is then shown again with what was
typed, and with the other person's values in the fields that were left alone, so that saving again
undoes nothing by accident.
"""

import hashlib
from typing import Any

from django import forms
from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from config.core.text import tidy, yes_or_no

_REVISION = "_revision"


class _OpenedField(forms.CharField):
    widget = forms.HiddenInput

    def has_changed(self, initial: Any, data: Any) -> bool:
        return False


class LockedForm(forms.ModelForm):
    """Render `opened` with it. Whoever saves it holds the row's lock from before validation."""

    opened = _OpenedField(required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.instance._state.adding:
            # Called late, once subclasses have set their own initial values.
            self.initial["opened"] = lambda: urlencode(self._stored_state())

    def full_clean(self) -> None:
        conflict = self._catch_up() if self.is_bound else None
        super().full_clean()
        if conflict:
            self.add_error(None, conflict)

    def _compared(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if not field.field.disabled]

    def _stored_state(self) -> dict[str, str]:
        state = {field.name: _fingerprint(_as_shown(field)) for field in self._compared()}
        return {_REVISION: str(getattr(self.instance, "revision", 0)), **state}

    def _catch_up(self) -> str | None:
        """Bring a stale form up to date, and say what had changed."""
        opened = QueryDict(self["opened"].data or "", mutable=True).dict()
        if self.instance._state.adding:
            gone = _("Someone else removed this after you opened the page. Open it again.")
            return gone if opened else None
        stored = self._stored_state()
        if opened == stored:
            return None
        data = self.data = self.data.copy()  # type: ignore[attr-defined]
        data[self.add_prefix("opened")] = urlencode(stored)
        changes = []
        for field in self._compared():
            if opened.get(field.name) != stored[field.name]:
                left_alone = _fingerprint(field.data) == opened.get(field.name)
                if left_alone:
                    data.setlist(field.html_name, _as_posted(_as_shown(field)))
                changes.append({"label": field.label, "now": _in_words(field), "taken": left_alone})
        history = getattr(self.instance, "history", None)
        context = {"row": self.instance, "last": history and history.first(), "changes": changes}
        return render_to_string("admin/console/stale.html", context)


def _as_shown(field: forms.BoundField) -> Any:
    return field.field.prepare_value(field.initial)


def _as_posted(value: Any) -> list[str]:
    values = value if isinstance(value, list | tuple) else [value]
    return [str(item) for item in values if item is not None and item is not False]


def _fingerprint(value: Any) -> str:
    texts = map(tidy, _as_posted(value))
    return hashlib.sha256(repr(sorted(filter(None, texts))).encode()).hexdigest()[:12]


def _in_words(field: forms.BoundField) -> str:
    if isinstance(field.field, forms.BooleanField):
        return yes_or_no(field.initial)
    labels = {str(key): str(label) for key, label in getattr(field.field, "choices", ())}
    return ", ".join(labels.get(value, value) for value in _as_posted(_as_shown(field)))
