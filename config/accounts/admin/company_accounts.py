"""Who signs in through the provider, and linking those who were here before it."""

from typing import Any

from allauth.account import admin as _account_admin  # noqa: F401  (each registers its tables)
from allauth.socialaccount import admin as _social_admin  # noqa: F401
from django import forms
from django.apps import apps
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget

from config.accounts.caller import Caller
from config.accounts.models import User
from config.accounts.oidc.people import link_account, unlink_account
from config.accounts.sign_in_models import CompanyAccount
from config.core.console.base import ReadOnlyAdmin, page_of, render_page
from config.core.console.home import home_panel
from config.core.console.markup import badge
from config.core.errors import Refusal
from config.core.forms import posted

_LIST = "admin:accounts_companyaccount_changelist"

for _label in ("account", "socialaccount"):
    admin.site.unregister(
        filter(admin.site.is_registered, apps.get_app_config(_label).get_models())
    )


class LinkForm(forms.Form):
    person = forms.ModelChoiceField(
        User.objects.filter(is_active=True, is_service_account=False).order_by("username"),
        label=_("Person"),
        widget=UnfoldAdminSelectWidget,
    )
    code = forms.CharField(
        label=_("Linking code"),
        max_length=20,
        help_text=_(
            "They saw it when they tried to sign in. Get it from them, face to face or by phone."
        ),
        widget=UnfoldAdminTextInputWidget(attrs={"autocomplete": "off"}),
    )


@admin.register(CompanyAccount)
class CompanyAccountAdmin(ReadOnlyAdmin):
    list_display = ("claimed_name", "user", "subject", "seen_at", "state", "action")
    list_display_links = None
    list_select_related = ("user",)
    search_fields = ("claimed_name", "subject", "user__username")
    ordering = ("-linking_code", "-groups_were_missing", "-seen_at")  # What needs attention first.

    def get_urls(self) -> list[Any]:
        return [
            self.page_url("", "changelist", self.changelist_view),
            self.row_url("link", "link", self.link),
            self.row_url("unlink", "unlink", self.unlink),
        ]

    def link(self, request: HttpRequest, account: CompanyAccount) -> HttpResponse:
        form = LinkForm(posted(request))
        try:
            if form.is_valid():
                link_account(account.pk, **form.cleaned_data, actor=Caller.of(request.user))
                done = _("%s now signs in with their company account.")
                messages.success(request, done % form.cleaned_data["person"])
                return redirect(_LIST)
        except Refusal as refusal:
            form.add_error(refusal.field or "person", refusal.message)
        return self._page(request, account, _("Link %s to a person") % account, form)

    def unlink(self, request: HttpRequest, account: CompanyAccount) -> HttpResponse:
        if request.method != "POST":
            return self._page(request, account, _("Unlink %s") % account)
        try:
            unlink_account(account, actor=Caller.of(request.user))
            messages.success(request, _("The company account is unlinked."))
        except Refusal as refusal:
            messages.error(request, refusal.message)
        return redirect(_LIST)

    def _page(
        self, request: HttpRequest, account: CompanyAccount, title: str, form: Any = None
    ) -> HttpResponse:
        context = {"opts": self.opts, "title": title, "account": account, "form": form}
        context["back"] = reverse(_LIST)
        return render_page(request, "admin/console/company_account.html", context)

    @admin.display(description=_("state"))
    def state(self, account: CompanyAccount) -> str:
        if account.user is None:
            return badge(_("Waits to be linked"), "warn")
        if account.groups_were_missing:
            return badge(_("No groups claim"), "bad")
        return badge(_("Linked"), "good")

    @admin.display(description="")
    def action(self, account: CompanyAccount) -> str:
        page, text = ("unlink", _("Unlink")) if account.user else ("link", _("Link to a person"))
        button = '<a class="cs-button cs-small" href="{}">{}</a>'
        return format_html(button, page_of(account, page), text)


@home_panel("admin/console/groups_missing.html", order=1)
def groups_missing(request: HttpRequest) -> dict[str, Any] | None:
    accounts = CompanyAccount.objects.filter(groups_were_missing=True, user__is_active=True)
    count = accounts.count() if request.user.has_perm("accounts.view_companyaccount") else 0
    return {"count": count} if count else None
