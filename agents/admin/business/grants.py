"""Who may use which of a kind's values."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import Group
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from agents.admin.business.frame import render_tab
from agents.admin.business.picking import CodesField, summary
from agents.business.live import values_of
from agents.business.rights import require_owner, revoke_grant, save_grant
from agents.models import ObjectGrant, ObjectKind
from config.accounts.caller import Caller
from config.accounts.models import User
from config.core.console.base import page_of
from config.core.console.forms import VersionedForm
from config.core.console.widgets import LongSelect
from config.core.forms import posted, refusals_on

GRANTS_PER_PAGE = 50


class GrantForm(VersionedForm):
    group = forms.ModelChoiceField(
        Group.objects.order_by("name"),
        label=_("Group"),
        required=False,
        empty_label=_("Choose…"),
        widget=LongSelect,
    )
    user = forms.ModelChoiceField(
        User.objects.all(),
        to_field_name="username",
        label=_("Or one person, by username"),
        required=False,
        widget=UnfoldAdminTextInputWidget({"autocomplete": "off"}),
        error_messages={"invalid_choice": _("Nobody has this username.")},
    )
    codes = forms.Field()

    class Meta:
        model = ObjectGrant
        fields = ("group", "user", "all_values", "codes")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["codes"] = CodesField(values_of(self.instance.kind), self.instance.codes)
        if self.instance.pk:
            del self.fields["group"], self.fields["user"]


def listing(request: HttpRequest, kind: ObjectKind) -> HttpResponse:
    grants = kind.grants.select_related("user", "group").order_by("group__name", "user__username")
    page = Paginator(grants, GRANTS_PER_PAGE).get_page(request.GET.get("page"))
    rows = [(grant, summary(values_of(kind), grant.codes)) for grant in page]
    return render_tab(request, kind, "grants", page=page, rows=rows)


@transaction.atomic
def edit(request: HttpRequest, kind: ObjectKind, grant_id: int | None = None) -> HttpResponse:
    actor = Caller.of(request.user)
    require_owner(kind, actor)
    locked = kind.grants.select_for_update(no_key=True)
    grant = get_object_or_404(locked, pk=grant_id) if grant_id else ObjectGrant(kind=kind)
    if grant_id and "remove" in request.POST:
        revoke_grant(grant, actor=actor)
        messages.success(request, _("Revoked. Calls that still wait are checked again."))
        return redirect(page_of(kind, "grants"))
    form = GrantForm(posted(request), instance=grant)
    if form.is_valid():
        with refusals_on(form):
            save_grant(grant, actor=actor)
            messages.success(request, _("Saved. It applies from the next call."))
            return redirect(page_of(kind, "grants"))
    return render_tab(request, kind, "grants", "grant", form=form)
