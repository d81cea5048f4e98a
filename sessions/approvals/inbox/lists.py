"""The inbox's tabs and filters. Each only narrows `visible_approvals`."""

from typing import Any

from django import forms
from django.core.paginator import Page, Paginator
from django.db.models import Count, Exists, Min, OuterRef, Q, QuerySet, TextChoices
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.accounts.caller import Caller
from config.accounts.models import ApiToken
from config.core import exact_json
from config.core.widgets import QuickSelect
from sessions.approvals.summaries import STANDINGS, Summary, summaries_of
from sessions.approvals.visibility import visible_approvals
from sessions.models import Block, ToolCall

State = ToolCall.State

ENTRIES_PER_PAGE = 20


class Tab(TextChoices):
    WAITING = "waiting", _("Waiting for me")
    MINE = "mine", _("My requests")
    UNKNOWN = "unknown", _("Unknown outcomes")
    ALL = "all", _("All")


def calls_in(tab: Tab, viewer: Caller) -> QuerySet[ToolCall]:
    calls = visible_approvals(viewer, all_of_them=tab == Tab.ALL)
    if tab == Tab.WAITING:
        is_theirs_to_sign = ~Q(requester=viewer.id) | Q(signers=[])
        unsigned = calls.exclude(signatures__user=viewer.id)
        issued = ApiToken.objects.filter(issued_by=viewer.id, user__is_service_account=True)
        barring = issued.filter(user=OuterRef("requester"), created_at__lte=OuterRef("asked_at"))
        return unsigned.filter(is_theirs_to_sign, ~Exists(barring), expires_at__gt=timezone.now())
    if tab == Tab.MINE:
        return calls.filter(requester=viewer.id)
    return calls.filter(state=State.UNKNOWN) if tab == Tab.UNKNOWN else calls


class Filters(forms.Form):
    q = forms.CharField(label=_("Search"), required=False, max_length=200)
    agent = forms.ChoiceField(label=_("Agent"), required=False, widget=QuickSelect)
    tool = forms.ChoiceField(label=_("Tool"), required=False, widget=QuickSelect)
    requester = forms.ChoiceField(label=_("Asked by"), required=False, widget=QuickSelect)
    state = forms.ChoiceField(label=_("State"), required=False)

    COLUMNS = {"agent": "agent__slug", "tool": "tool", "requester": "requester__username"}

    def __init__(self, data: Any, viewer: Caller) -> None:
        super().__init__(data)
        rows = list(calls_in(Tab.ALL, viewer).values(*self.COLUMNS.values()).distinct())
        for name, column in self.COLUMNS.items():
            self._offer(name, {row[column]: row[column] for row in rows})
        states = {key: label for key, (label, _test) in STANDINGS.items() if key != State.SIMULATED}
        self._offer("state", states)

    def _offer(self, name: str, labels: dict[str, Any]) -> None:
        field: Any = self.fields[name]
        field.choices = [("", _("Any")), *sorted(labels.items(), key=lambda choice: choice[1])]

    @property
    def choosers(self) -> list[forms.BoundField]:
        return [field for field in self if field.name != "q"]

    @property
    def chosen_count(self) -> int:
        return sum(bool(field.data) for field in self.choosers)

    def narrow(self, calls: QuerySet[ToolCall]) -> QuerySet[ToolCall]:
        if not self.is_valid():
            return calls.none()
        given = self.cleaned_data
        calls = calls.filter(**{c: given[name] for name, c in self.COLUMNS.items() if given[name]})
        if given["state"]:
            calls = calls.filter(STANDINGS[given["state"]][1])
        return calls.filter(_mentions(given["q"])) if given["q"] else calls


def _mentions(text: str) -> Q:
    """Never in results: a match would give away one that is held."""
    runs = Q(run=OuterRef("run")) | Q(run=OuterRef("run__root"))
    request = Block.objects.filter(runs, kind=Block.Kind.USER, text__icontains=text)
    return (
        Q(arguments__icontains=exact_json.dumps(text)[1:-1])
        | Q(tool__icontains=text)
        | Q(requester__username__icontains=text)
        | Q(id__iexact=text)
        | Q(Exists(request))
    )


def page_of_calls(calls: QuerySet[ToolCall], number: str | None) -> Page[ToolCall]:
    return Paginator(calls.order_by("asked_at", "pk"), ENTRIES_PER_PAGE).get_page(number)


def page_of_batches(
    calls: QuerySet[ToolCall], number: str | None, *, oldest_first: bool
) -> tuple[Page[Any], list[tuple[ToolCall, Summary | None]]]:
    """A turn is one entry however many calls it has, so that it buries no other request.

    Each comes as its first call, with a summary if it has more.
    """
    turns = calls.values("turn").annotate(
        since=Min("asked_at"), first=Min("position"), size=Count("pk")
    )
    ordered = turns.order_by("since" if oldest_first else "-since", "turn")
    page = Paginator(ordered, ENTRIES_PER_PAGE).get_page(number)
    is_first = Q(pk__in=[])
    for row in page:
        is_first |= Q(turn=row["turn"], position=row["first"])
    on_page = calls.filter(is_first, turn__in=[row["turn"] for row in page])
    firsts = {call.turn: call for call in on_page}
    shown = [(firsts[row["turn"]], row["size"]) for row in page if row["turn"] in firsts]
    summaries = summaries_of(calls, {call.turn: call.run_id for call, size in shown if size > 1})
    return page, [(call, summaries.get(call.turn)) for call, _size in shown]
