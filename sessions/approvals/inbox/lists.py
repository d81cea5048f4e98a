"""The inbox's tabs and filters. Each only narrows `visible_approvals`."""

from collections import defaultdict
from typing import Any

from django import forms
from django.core.paginator import Page, Paginator
from django.db.models import Exists, Min, OuterRef, Q, QuerySet, TextChoices
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.accounts.caller import Caller
from config.core import exact_json
from sessions.approvals.signatures import visible_approvals
from sessions.models import Block, ToolCall

State = ToolCall.State
Review = ToolCall.Review

ENTRIES_PER_PAGE = 20

_NOT_HELD = Q(review__in=["", Review.ACCEPTED])
_STANDINGS = {
    **{s.value: (s.label, Q(state=s) & _NOT_HELD) for s in State if s != State.SIMULATED},
    "review": (Review.PENDING.label, Q(review=Review.PENDING)),
    "withheld": (Review.WITHHELD.label, Q(review__in=[Review.WITHHELD, Review.EXPIRED])),
}


class Tab(TextChoices):
    WAITING = "waiting", _("Waiting for me")
    MINE = "mine", _("My requests")
    UNKNOWN = "unknown", _("Unknown outcomes")
    ALL = "all", _("All")


def calls_in(tab: Tab, viewer: Caller) -> QuerySet[ToolCall]:
    calls = visible_approvals(viewer)
    if tab == Tab.WAITING:
        is_theirs_to_sign = ~Q(requester=viewer.id) | Q(signers=[])
        unsigned = calls.exclude(signatures__user=viewer.id)
        return unsigned.filter(is_theirs_to_sign, expires_at__gt=timezone.now())
    if tab == Tab.MINE:
        return calls.filter(requester=viewer.id)
    return calls.filter(state=State.UNKNOWN) if tab == Tab.UNKNOWN else calls


class Filters(forms.Form):
    q = forms.CharField(label=_("Search"), required=False, max_length=200)
    agent = forms.ChoiceField(label=_("Agent"), required=False)
    tool = forms.ChoiceField(label=_("Tool"), required=False)
    requester = forms.ChoiceField(label=_("Asked by"), required=False)
    state = forms.ChoiceField(label=_("State"), required=False)

    COLUMNS = {"agent": "agent__slug", "tool": "tool", "requester": "requester__username"}

    def __init__(self, data: Any, viewer: Caller) -> None:
        super().__init__(data)
        rows = list(visible_approvals(viewer).values(*self.COLUMNS.values()).distinct())
        for name, column in self.COLUMNS.items():
            self._offer(name, {row[column]: row[column] for row in rows})
        self._offer("state", {key: label for key, (label, _query) in _STANDINGS.items()})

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
            calls = calls.filter(_STANDINGS[given["state"]][1])
        return calls.filter(_mentions(given["q"])) if given["q"] else calls


def _mentions(text: str) -> Q:
    """Never in results: a match would give away one that is held."""
    request = Block.objects.filter(run=OuterRef("run"), kind=Block.Kind.USER, text__icontains=text)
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
) -> tuple[Page[Any], list[list[ToolCall]]]:
    """A turn is one entry however many calls it has, so that it buries no other request."""
    turns = calls.values("turn").annotate(since=Min("asked_at"))
    ordered = turns.order_by("since" if oldest_first else "-since", "turn")
    page = Paginator(ordered, ENTRIES_PER_PAGE).get_page(number)
    shown = [row["turn"] for row in page]
    batches = defaultdict(list)
    for call in calls.filter(turn__in=shown).order_by("position"):
        batches[call.turn].append(call)
    return page, [batches[turn] for turn in shown if turn in batches]
