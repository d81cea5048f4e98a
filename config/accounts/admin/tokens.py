from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from unfold.widgets import (
    UnfoldAdminCheckboxSelectMultipleWidget,
    UnfoldAdminSelectWidget,
    UnfoldAdminTextInputWidget,
)

from config.accounts.caller import Caller
from config.accounts.models import ApiToken, User
from config.accounts.token_forms import TokenForm
from config.accounts.tokens import revoke_token
from config.core.console.base import ReadOnlyAdmin, page_of, render_page
from config.core.console.markup import badge, row_button
from config.core.forms import posted

_LIST = "admin:accounts_apitoken_changelist"
_WIDGETS: dict[str, Any] = {
    "name": UnfoldAdminTextInputWidget,
    "scopes": UnfoldAdminCheckboxSelectMultipleWidget,
    "agents": UnfoldAdminTextInputWidget,
    "days": UnfoldAdminSelectWidget,
}


class IssueForm(TokenForm):
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True).order_by("username"),
        label=_("Account"),
        help_text=_(
            "The token acts as this account. If it is a service account, you will never count as "
            "an approver of its requests."
        ),
        widget=UnfoldAdminSelectWidget,
    )
    field_order = ["user"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, widget in _WIDGETS.items():
            choices = getattr(self.fields[name], "choices", None)
            self.fields[name].widget = widget(choices=choices) if choices else widget()
        self.fields["name"].required = False


@admin.register(ApiToken)
class ApiTokenAdmin(ReadOnlyAdmin):
    add_label = _("Issue a token")
    list_display = (
        "prefix",
        "user",
        "name",
        "may",
        "issued_by",
        "expires_at",
        "state",
        "revoke_button",
    )
    list_display_links = None
    list_select_related = ("user", "issued_by")
    search_fields = ("prefix", "name", "user__username")
    ordering = ("-pk",)
    fields = (
        "prefix",
        "user",
        "name",
        "may",
        "issued_by",
        "created_at",
        "expires_at",
        "revoked_at",
    )

    def get_urls(self) -> list[Any]:
        return [self.row_action("revoke", self.revoke), *super().get_urls()]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("accounts.add_apitoken")

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = IssueForm(posted(request), initial={"user": request.GET.get("user")})
        context = {"opts": self.opts, "back": reverse(_LIST)}
        secret = form.is_valid() and form.issue(form.cleaned_data["user"], Caller.of(request.user))
        if not secret:
            context |= {
                "title": _("Issue an API token"),
                "form": form,
                "verb": _("Issue the token"),
            }
            return render_page(request, "admin/console/issue_token.html", context)
        # In this answer alone: a message would take it through a cookie.
        context |= {"title": _("API token for %s") % form.cleaned_data["user"], "secret": secret}
        return render_page(request, "admin/console/shown_once.html", context)

    def revoke(self, request: HttpRequest, token: ApiToken) -> HttpResponse:
        revoke_token(token, actor=Caller.of(request.user))
        messages.success(request, _("The token %s no longer works.") % token)
        return redirect(_LIST)

    @admin.display(description=_("scopes"))
    def may(self, token: ApiToken) -> str:
        return " · ".join(", ".join(names) for names in (token.scopes, token.agents) if names)

    @admin.display(description=_("state"))
    def state(self, token: ApiToken) -> str:
        if token.revoked_at:
            return badge(_("Revoked"))
        return badge(_("Expired"), "warn") if token.has_expired else badge(_("Active"), "good")

    @admin.display(description="")
    def revoke_button(self, token: ApiToken) -> str:
        return "" if token.revoked_at else row_button(_("Revoke"), page_of(token, "revoke"))
