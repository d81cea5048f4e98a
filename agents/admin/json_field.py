from typing import Any

from django import forms
from django.utils.translation import gettext as _
from unfold.widgets import UnfoldAdminTextareaWidget

from config.core import exact_json


class ExactJSONFormField(forms.Field):
    """Unlike Django's JSONField, it passes no number through a float."""

    def __init__(self, **options: Any) -> None:
        attrs = {"rows": 4, "spellcheck": "false"}
        super().__init__(**options | {"widget": UnfoldAdminTextareaWidget(attrs)})

    def to_python(self, value: Any) -> Any:
        if not value or not value.strip():
            return None
        try:
            parsed = exact_json.loads(value)
        except ValueError as error:
            raise forms.ValidationError(_("This is not valid JSON (%s).") % error) from None
        if not isinstance(parsed, dict):
            raise forms.ValidationError(_("Write a JSON object."))
        return parsed or None

    def prepare_value(self, value: Any) -> Any:
        return exact_json.dumps(value, indent=2) if isinstance(value, dict) else value

    def has_changed(self, initial: Any, data: Any) -> bool:
        try:
            return exact_json.encode(initial) != exact_json.encode(self.to_python(data))
        except forms.ValidationError:
            return True
