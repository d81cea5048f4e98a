"""The forms of an agent's rule, a catalogue rule and a daily cap."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget

from agents.admin.rules.conditions import ConditionsField
from agents.admin.rules.numbers import read_number
from agents.admin.rules.schema import Kind, path_label
from agents.admin.rules.sign_off import SIGN_OFF_FIELDS, SignOffForm
from agents.admin.rules.subjects import Subjects
from agents.checks import rule_problems
from agents.models import Agent, ApprovalRule, Cap, CatalogueRule
from agents.rules.field_names import is_amount
from agents.rules.sign_off import Mode
from agents.subagents.pins import delegated_tools
from config.core.console.forms import VersionedForm
from mcp_servers.models import Tool

_NOBODY_SIGNS = {
    "approvers": None,
    "quorum": 1,
    "escalate_to": None,
    "escalate_after_minutes": None,
}


class SentenceForm(VersionedForm):
    """A row about one tool, whose other fields depend on that tool's schema."""

    def __init__(self, *args: Any, agent: Agent | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offered = Q(listed=True)
        if agent:
            self.instance.agent = agent
            offered = Q(pk__in=agent.tool_bindings.values("tool"))
            offered |= Q(pk__in=[tool.pk for tool in delegated_tools(agent).values()])
        tools = Tool.objects.filter(offered | Q(pk=self.instance.tool_id)).select_related("server")
        self.fields["tool"] = forms.ModelChoiceField(
            tools.defer("input_schema"),
            label=_("Tool"),
            empty_label=_("Choose…"),
            widget=UnfoldAdminSelectWidget({"data-redraws": True}),
        )
        try:
            self.chosen_tool = self.fields["tool"].clean(self["tool"].value())
        except ValidationError:
            self.chosen_tool = None
        self.fit_to(self.chosen_tool.input_schema if self.chosen_tool else {})

    def fit_to(self, schema: dict[str, Any]) -> None:
        raise NotImplementedError

    def full_clean(self) -> None:
        super().full_clean()
        if self._errors and self.instance.pk:  # type: ignore[attr-defined]
            # The page names the row by its sentence, which refused values may not make.
            self.instance.refresh_from_db()


class RuleForm(SentenceForm, SignOffForm):
    conditions = forms.Field()

    class Meta(SignOffForm.Meta):
        model: Any = ApprovalRule
        fields = ("tool", "conditions", *SIGN_OFF_FIELDS, "reason")
        widgets = {**SignOffForm.Meta.widgets, "reason": UnfoldAdminTextInputWidget}

    def fit_to(self, schema: dict[str, Any]) -> None:
        subjects = Subjects(schema, self.chosen_tool)
        self.fields["conditions"] = ConditionsField(subjects, self.instance.conditions)

    def clean(self) -> dict[str, Any]:
        values = super().clean()
        if values.get("mode") in (Mode.NONE, Mode.DENY):
            values.update(_NOBODY_SIGNS)  # The page hides these fields.
        return values


class CatalogueRuleForm(RuleForm):
    class Meta(RuleForm.Meta):
        model = CatalogueRule

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.mode != Mode.NONE:  # As a floor, it would do nothing.
            mode: Any = self.fields["mode"]
            mode.choices = [choice for choice in Mode.choices if choice[0] != Mode.NONE]

    def _post_clean(self) -> None:
        """No publishing follows, so its checks are made here."""
        super()._post_clean()  # type: ignore[misc]
        if not self.errors:
            for problem in rule_problems(self.instance.as_rule(), self.instance.tool.input_schema):
                self.add_error(None, problem)


class AmountField(forms.CharField):
    widget = UnfoldAdminTextInputWidget

    def clean(self, value: Any) -> Any:
        return read_number(text) if (text := super().clean(value)) else None


class CapForm(SentenceForm):
    field = forms.ChoiceField(label=_("Limit"), required=False, widget=UnfoldAdminSelectWidget)
    per_day = AmountField(label=_("At most per day"))

    class Meta:
        model = Cap
        fields = ("tool", "field", "per_day")

    def fit_to(self, schema: dict[str, Any]) -> None:
        amounts = Subjects(schema, self.chosen_tool).amounts
        paths = list(amounts)
        if self.instance.pk:
            self.initial["per_day"] = str(self.instance.as_spec().per_day)
            if self.instance.field and self.chosen_tool == self.instance.tool:
                paths = list(dict.fromkeys([*paths, self.instance.field]))
        texts = {p for p, shape in amounts.items() if shape.kind is Kind.TEXT and not is_amount(p)}
        usual, doubtful = _("The sum of %s"), _("The sum of %s (text)")
        sums = [
            (path, (doubtful if path in texts else usual) % path_label(path))
            for path in sorted(paths, key=texts.__contains__)
        ]
        choice: Any = self.fields["field"]
        choice.choices = [("", _("The number of calls")), *sums]

    def clean(self) -> dict[str, Any]:
        values = super().clean()
        if values.get("field") == "" and (limit := values.get("per_day")) and limit != int(limit):
            self.add_error("per_day", _("Calls are counted in whole numbers."))
        return values
