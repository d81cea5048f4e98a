from collections.abc import Callable
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import authenticate
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from config.accounts.middleware import known_time_zones
from config.accounts.sign_in import may_use_password
from config.core.errors import Refusal

CODE_PAGE = "accounts/code.html"
"""The code and nothing else."""


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": _("That username and password do not match."),
    }

    def confirm_login_allowed(self, user: Any) -> None:
        if not may_use_password(user):
            raise self.get_invalid_login_error()


class CodeForm(forms.Form):
    code = forms.CharField(
        label=pgettext_lazy("for sign-in", "Code"),
        max_length=40,
        help_text=_("Six digits from your authenticator app, or one of your recovery codes."),
        widget=forms.TextInput({"autocomplete": "one-time-code", "spellcheck": "false"}),
    )
    result: Any = None
    refusal: Refusal | None = None

    def is_accepted_by(self, use: Callable[..., Any]) -> bool:
        """Hand the fields to `use`. Its value is `result`; its refusal is shown at the code."""
        try:
            if self.is_valid():
                self.result = use(**self.cleaned_data)
        except Refusal as refusal:
            self.refusal = refusal
            self.add_error("code", refusal.message)
        return self.is_valid()

    def page(self, request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
        self.fields["code"].widget.attrs["autofocus"] = template == CODE_PAGE
        response = render(request, template, {"code_form": self, **context})
        if self.refusal and "Retry-After" in self.refusal.headers:
            response.status_code = self.refusal.status
            response["Retry-After"] = self.refusal.headers["Retry-After"]
        return response


class SetupForm(CodeForm):
    password = forms.CharField(
        label=_("Your password"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, request: HttpRequest, data: QueryDict | None) -> None:
        super().__init__(data)
        self.request = request
        self.fields["code"].help_text = _("The six digits that the app shows now.")
        self.fields["code"].widget.attrs["inputmode"] = "numeric"

    def clean_password(self) -> str:
        """Wrong ones count towards the same pause as on the sign-in page."""
        username, password = self.request.user.get_username(), self.cleaned_data["password"]
        if not authenticate(self.request, username=username, password=password):
            raise forms.ValidationError(_("That is not your password."))
        return password


def _time_zone_choices() -> list[tuple[str, object]]:
    zones = [(name, name.replace("_", " ")) for name in sorted(known_time_zones())]
    return [("", _("Same as my browser")), *zones]


class DetailsForm(forms.Form):
    first_name = forms.CharField(label=_("First name"), max_length=150, required=False)
    last_name = forms.CharField(label=_("Last name"), max_length=150, required=False)
    time_zone = forms.ChoiceField(label=_("Time zone"), choices=_time_zone_choices, required=False)
    language = forms.ChoiceField(
        label=_("Language"),
        choices=[("", _("Same as my browser")), *settings.LANGUAGES],
        required=False,
    )


class LanguageForm(forms.Form):
    language = forms.ChoiceField(choices=settings.LANGUAGES)
