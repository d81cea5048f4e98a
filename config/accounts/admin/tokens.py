from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget

from config.accounts.caller import Caller
from config.accounts.models import ApiToken, User
from config.accounts.tokens import issue_token, revoke_token
from config.core.console.base import ReadOnlyAdmin, page_of, render_page
from config.core.console.markup import row_button

_LIST = "admin:accounts_apitoken_changelist"


class IssueForm(forms.Form):
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True).order_by("username"),
        label=_("Person"),
        help_text=_("The token acts as this person, with all of their rights."),
        widget=UnfoldAdminSelectWidget,
    )
    name = forms.CharField(
        label=_("What it is for"), max_length=100, required=False, widget=UnfoldAdminTextInputWidget
    )


@admin.register(ApiToken)
class ApiTokenAdmin(ReadOnlyAdmin):
    add_label = _("Issue a token")
    list_display = ("prefix", "user", "name", "created_at", "revoked_at", "revoke_button")
    list_display_links = None
    list_select_related = ("user",)
    search_fields = ("prefix", "name", "user__username")
    ordering = ("-pk",)
    fields = ("prefix", "user", "name", "created_at", "revoked_at")

    def get_urls(self) -> list[Any]:
        return [self.row_action("revoke", self.revoke), *super().get_urls()]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("accounts.add_apitoken")

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = IssueForm(request.POST if request.method == "POST" else None)
        context = {"opts": self.opts, "back": reverse(_LIST)}
        if not form.is_valid():
            context |= {"title": _("Issue an API token"), "form": form}
            return render_page(request, "admin/console/issue_token.html", context)
        # In this answer alone: a message would take it through a cookie.
        secret = issue_token(**form.cleaned_data, actor=Caller.of(request.user))
        context |= {"title": _("API token for %s") % form.cleaned_data["user"], "secret": secret}
        return render_page(request, "admin/console/shown_once.html", context)

    def revoke(self, request: HttpRequest, token: ApiToken) -> HttpResponse:
        revoke_token(token, actor=Caller.of(request.user))
        messages.success(request, _("The token %s no longer works.") % token)
        return redirect(_LIST)

    @admin.display(description="")
    def revoke_button(self, token: ApiToken) -> str:
        return "" if token.revoked_at else row_button(_("Revoke"), page_of(token, "revoke"))
