"""The form of a versioned row. Its secrets are write-only: empty keeps the stored one."""

from typing import Any

from django import forms
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables
from unfold.widgets import UnfoldAdminPasswordWidget

from config.core.console.locking import LockedForm
from config.core.versioned import SECRET_WOULD_MOVE


class MultilineField(forms.CharField):
    """Browsers send CRLF, which would make untouched text count as changed."""

    def to_python(self, value: Any) -> Any:
        return super().to_python(value and value.replace("\r\n", "\n"))


class SecretInput(UnfoldAdminPasswordWidget):
    is_stored = False
    is_optional = True
    is_cleared = False

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> Any:
        attrs = {**(attrs or {}), "autocomplete": "new-password"}
        if self.is_stored:
            attrs["placeholder"] = _("Stored. Leave empty to keep it.")
        context = {"input": super().render(name, None, attrs, renderer), "name": name}
        return render_to_string(
            "admin/console/secret_input.html", {**context, "widget": self, "was_typed": bool(value)}
        )


class VersionedForm(LockedForm):
    """The base form of every table that people edit."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, widget in self._secret_inputs().items():
            widget.is_stored = bool(self.initial.pop(name, ""))
            widget.is_optional = not self.fields[name].required
            widget.is_cleared = widget.is_optional and f"{self.add_prefix(name)}-clear" in self.data
            if widget.is_stored:
                self.fields[name].required = False

    def has_changed(self) -> bool:
        cleared = (widget.is_cleared for widget in self._secret_inputs().values())
        return super().has_changed() or any(cleared)

    @sensitive_variables()
    def clean(self) -> dict[str, Any]:
        super().clean()
        values = self.cleaned_data
        kept = []
        for name, widget in self._secret_inputs().items():
            if name in self.errors:
                continue
            if values[name] and widget.is_cleared:
                self.add_error(name, _("Enter a new one or remove the stored one, not both."))
            elif widget.is_stored and not (values[name] or widget.is_cleared):
                values[name] = getattr(self.instance, name)
                kept.append(name)
        for name in kept if self.instance.is_moved_by(values) else ():
            self.add_error(name, SECRET_WOULD_MOVE)
        return values

    def _secret_inputs(self) -> dict[str, SecretInput]:
        fields: dict[str, forms.Field] = self.fields
        return {n: f.widget for n, f in fields.items() if isinstance(f.widget, SecretInput)}
