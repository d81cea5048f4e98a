"""Budgets in the console: the list, each one's form and present use, and an agent's own."""

from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from agents.llm.budgets.editing import OPEN_TO_EDITORS, delete_budget, may_change, save_budget
from agents.llm.budgets.limits import Limit
from agents.llm.budgets.meters import Measure, read_meters
from agents.llm.budgets.showing import gauge
from agents.llm.budgets.use import OVERHEAD_DAYS, overhead_of, use_of_budget
from agents.llm.budgets.wording import figure, terms
from agents.models import Agent, Budget
from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core.console.base import VersionedAdmin
from config.core.console.forms import VersionedForm
from config.core.console.uses import describes_use_by
from config.core.installation import read_live_stamp

Scope = Budget.Scope


class BudgetForm(VersionedForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk and self.instance.measure != Measure.DOLLARS:
            self.initial["amount"] = int(self.instance.amount)


@admin.register(Budget)
class BudgetAdmin(VersionedAdmin):
    form = BudgetForm
    add_label = _("New budget")
    change_form_template = "agents/budgets/budget.html"
    fields = ("name", "scope", "user", "group", "agent", "amount", "measure", "period")
    list_display = ("name", "holder", "agent", "allowance", "present_use")
    list_filter = ("scope", "measure", "period")
    list_select_related = ("user", "group", "agent")
    search_fields = ("name", "user__username", "group__name", "agent__name")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        is_theirs = obj is None or may_change(obj, Caller.of(request.user))
        return is_theirs and super().has_change_permission(request, obj)

    has_delete_permission = has_change_permission

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form, caller = super().get_form(request, *args, **kwargs), Caller.of(request.user)
        fields: dict[str, Any] = form.base_fields
        if "user" in fields:
            fields["user"].queryset = fields["user"].queryset.order_by("username")
            fields["group"].queryset = fields["group"].queryset.order_by("name")
        if "scope" in fields and not caller.has_role(INTEGRATORS):
            owned = Q(owner=caller.id) | Q(owner_group__name__in=caller.groups)
            fields["agent"].queryset, fields["agent"].required = Agent.objects.filter(owned), True
            fields["agent"].help_text = fields["scope"].help_text = ""
            fields["scope"].choices = [(scope.value, scope.label) for scope in OPEN_TO_EDITORS]
        return form

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        is_editors_form = not Caller.of(request.user).has_role(INTEGRATORS) and (
            obj is None or self.has_change_permission(request, obj)
        )
        left_out = ("user", "group") if is_editors_form else ()
        return [name for name in self.fields if name not in left_out]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if not change or form.has_changed():
            save_budget(obj, actor=Caller.of(request.user))

    def delete_model(self, request: HttpRequest, obj: Budget) -> None:
        delete_budget(obj, actor=Caller.of(request.user))

    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> Any:
        # Read again: a form that was refused has left its values on the instance.
        if (shown := kwargs.get("obj")) and (stored := Budget.objects.filter(pk=shown.pk).first()):
            limit = Limit.of(stored)
            uses = use_of_budget(read_live_stamp(), limit)
            rows = [(name or self.holder(stored), gauge(standing)) for name, standing in uses]
            context.update(uses=rows, terms=terms(limit))
        return super().render_change_form(request, context, **kwargs)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        gauges = _gauges(listing.result_list)
        for budget in listing.result_list:
            vars(budget)["gauge"] = gauges.get(budget.pk)
        return listing

    @admin.display(description=_("applies to"), ordering="scope")
    def holder(self, budget: Budget) -> str:
        named = budget.user or budget.group
        return f"{budget.get_scope_display()}: {named}" if named else budget.get_scope_display()

    @admin.display(description=_("limit"))
    def allowance(self, budget: Budget) -> str:
        return terms(Limit.of(budget))

    @admin.display(description=_("used"))
    def present_use(self, budget: Any) -> str:
        return render_to_string("agents/budgets/gauge.html", {"gauge": budget.gauge})


def _gauges(budgets: Iterable[Budget]) -> dict[int, dict[str, Any]]:
    """Of those that have one figure, by their ids."""
    limits = [limit for limit in map(Limit.of, budgets) if not limit.is_for_each]
    return {standing.limit.budget_id: gauge(standing) for standing in read_meters(limits)}


def spending_of(agent: Agent, viewer: Caller) -> dict[str, Any]:
    """The context of `agents/budgets/of_agent.html`."""
    budgets = list(agent.budgets.all())
    gauges = _gauges(budgets)
    return {
        "budgets": [(each, terms(Limit.of(each)), gauges.get(each.pk)) for each in budgets],
        "overhead": [(use, figure(use.dollars, Measure.DOLLARS)) for use in overhead_of(agent.pk)],
        "may_add_budget": may_change(
            Budget(scope=Scope.AGENT, agent=agent, editors_may_change=True), viewer
        ),
        "overhead_days": OVERHEAD_DAYS,
    }


@describes_use_by(Budget)
def _as_use(budget: Budget) -> str:
    return _("The budget “%s”") % budget
