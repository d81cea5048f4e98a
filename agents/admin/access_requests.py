"""The list of requests for access, and the page on which one is decided."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Case, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from agents.access import requests
from agents.admin.business.picking import TickBoxes, named
from agents.business.live import values_of
from agents.models import AccessRequest
from agents.models.access import MAX_REASON_LENGTH
from config.accounts.caller import Caller
from config.core.console.attention import Concern, needs_attention
from config.core.console.base import ReadOnlyAdmin, page_of, render_page
from config.core.console.markup import badge
from config.core.forms import as_id, refusals_on

USUAL_DAYS = 90
MAX_CONCERNS = 20


def _words(label: Any, *, required: bool) -> forms.CharField:
    return forms.CharField(
        label=label,
        required=required,
        max_length=MAX_REASON_LENGTH,
        help_text=_("The person who asked will see it."),
        widget=UnfoldAdminTextInputWidget,
    )


class GrantForm(forms.Form):
    codes = forms.MultipleChoiceField(label=_("Values"), widget=TickBoxes)
    last_day = forms.DateField(
        label=_("Last day"),
        help_text=_("Access ends with this day, in your time zone. At most a year from now."),
        widget=UnfoldAdminTextInputWidget({"type": "date"}),
    )
    note = _words(_("Note"), required=False)

    def __init__(self, data: Any, asked: AccessRequest) -> None:
        codes, usual = requests.grantable_codes(asked), timezone.localdate() + timedelta(USUAL_DAYS)
        super().__init__(data, initial={"codes": codes, "last_day": usual.isoformat()})
        if asked.kind:
            field: Any = self.fields["codes"]
            field.choices = [(code, named(values_of(asked.kind), code)) for code in codes]
        else:
            del self.fields["codes"]

    def decide(self, asked: AccessRequest, actor: Caller) -> None:
        given = dict(self.cleaned_data)
        end = timezone.make_aware(datetime.combine(given.pop("last_day"), time.max))
        requests.grant_access(asked.pk, ends_at=end, **given, actor=actor)


class RefusalForm(forms.Form):
    reason = _words(_("Reason to decline or revoke"), required=True)

    def decide(self, asked: AccessRequest, actor: Caller) -> None:
        # By the button, not by the state: the page may be older than another owner's grant.
        refuse = requests.revoke_access if "revoke" in self.data else requests.decline_access
        refuse(asked.pk, reason=self.cleaned_data["reason"], actor=actor)


@admin.register(AccessRequest)
class AccessRequestAdmin(ReadOnlyAdmin):
    list_display = ("title", "requester", "standing", "reason", "ends_at", "decided_by")
    list_filter = ("state",)
    search_fields = ("title", "requester__username", "reason")

    def get_queryset(self, request: HttpRequest) -> QuerySet[AccessRequest]:
        return requests.visible_requests(Caller.of(request.user))

    def get_ordering(self, request: HttpRequest) -> Any:
        return [Case(When(state=AccessRequest.State.PENDING, then=0), default=1).asc(), "-pk"]

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        return _decide(request, as_id(object_id))

    @admin.display(description=_("state"))
    def standing(self, asked: AccessRequest) -> str:
        return _badge(asked)


def _badge(asked: AccessRequest) -> str:
    tone: Any = "warn" if asked.is_pending else "good" if asked.is_in_force else "plain"
    return badge(asked.standing, tone)


def _decide(request: HttpRequest, request_id: int) -> HttpResponse:
    actor, sent = Caller.of(request.user), request.POST
    asked = requests.visible_request(request_id, actor)
    grant = GrantForm(sent if "grant" in sent else None, asked)
    refusal = RefusalForm(sent if "decline" in sent or "revoke" in sent else None)
    for form in (grant, refusal):
        if form.is_valid():
            with refusals_on(form):
                form.decide(asked, actor)
                messages.success(request, _("Saved. It applies from the next call."))
                return redirect(page_of(asked))
    is_owner, is_own = asked.is_owned_by(actor), requests.could_have_asked(asked, actor)
    context = {
        "title": _("Access request"),
        "opts": asked._meta,
        "original": asked,
        "asked": asked,
        "badge": _badge(asked),
        "groups": sorted(Caller.of(asked.requester).groups),
        "unknown": sorted({*asked.codes} - {*requests.grantable_codes(asked)}),
        "may_decide": is_owner and asked.is_pending and not is_own,
        "is_own": is_own,
        "may_revoke": is_owner and asked.is_in_force,
        "grant": grant,
        "refusal": refusal,
    }
    return render_page(request, "access/decide.html", context)


@needs_attention(order=25)
def waiting_requests(request: HttpRequest) -> Iterator[Concern]:
    for asked in requests.waiting_for(Caller.of(request.user))[:MAX_CONCERNS]:
        parts = {"who": asked.requester.username, "title": asked.title}
        text = _("%(who)s asks for access to “%(title)s”") % parts
        yield Concern(text, page_of(asked), icon="lock_open", detail=asked.reason[:200])
