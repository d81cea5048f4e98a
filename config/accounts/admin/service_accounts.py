"""Accounts for programs. Like people, they are deactivated, never deleted."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from config.accounts.admin.people import AccountAdmin, PersonForm
from config.accounts.caller import Caller
from config.accounts.models import RunWebhook, ServiceAccount, User
from config.accounts.run_webhooks import remove_run_webhook, set_run_webhook
from config.accounts.token_forms import WebhookForm
from config.accounts.tokens import issuers_of
from config.core.console.base import page_of, render_page
from config.core.console.markup import badge
from config.core.forms import posted


class ServiceAccountForm(PersonForm):
    wording = {
        "username": (_("Username"), _("Tools and the audit log know it by this, so it is final.")),
        "first_name": (_("Name"), _("Approvers see it beside each request.")),
        "groups": (_("Roles and groups"), _("They give it access. It never approves for them.")),
        "is_active": (
            _("Active"),
            _("Turning it off revokes its tokens and stops its runs and triggers, for good."),
        ),
    }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        group: Any = self.fields["approver_group"]
        group.required, group.queryset = True, Group.objects.order_by("name")
        self.instance.is_service_account = True


@admin.register(ServiceAccount)
class ServiceAccountAdmin(AccountAdmin):
    form = ServiceAccountForm
    add_label = _("Add a service account")
    audited = ("username", "first_name", "approver_group", "is_active")
    change_form_outer_before_template = "admin/console/service_account.html"
    list_display = ("username", "full_name", "approver_group", "member_of", "state")
    list_select_related = ("approver_group",)
    add_fieldsets = ((None, {"fields": ("username", "first_name", "approver_group", "groups")}),)
    fieldsets = (*add_fieldsets, (None, {"fields": ("is_active",)}))

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).filter(is_service_account=True)

    def get_urls(self) -> list[Any]:
        return [self.row_url("webhook", "webhook", self.webhook), *super().get_urls()]

    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> Any:
        if account := context["original"]:
            members = User.objects.approvers().filter(groups=account.approver_group_id or 0)
            issuers = issuers_of(account.pk)
            context["approvers"] = members.exclude(pk__in=issuers).order_by("username")
            context["issuers"] = User.objects.filter(pk__in=issuers).order_by("username")
            context["webhook"] = RunWebhook.objects.filter(user=account).first()
        return super().render_change_form(request, context, **kwargs)

    def webhook(self, request: HttpRequest, account: User) -> HttpResponse:
        actor, back = Caller.of(request.user), page_of(account)
        if not account.is_active:
            messages.error(request, _("This account is deactivated."))
            return redirect(back)
        if "remove" in request.POST:
            remove_run_webhook(account, actor=actor)
            messages.success(request, _("The webhook is removed."))
            return redirect(back)
        form = WebhookForm(posted(request))
        form.fields["url"].widget = UnfoldAdminTextInputWidget()
        context = {"opts": self.opts, "original": account, "back": back}
        if not form.is_valid():
            title = _("Run webhook of %s") % account
            context |= {"title": title, "form": form, "verb": _("Save the webhook")}
            return render_page(request, "admin/console/issue_token.html", context)
        secret = set_run_webhook(account, form.cleaned_data["url"], actor=actor)
        context |= {"title": _("Signing secret of the webhook"), "secret": secret}
        return render_page(request, "admin/console/shown_once.html", context)

    @admin.display(description=_("state"))
    def state(self, account: User) -> str:
        return badge(_("Active"), "good") if account.is_active else badge(_("Deactivated"))
