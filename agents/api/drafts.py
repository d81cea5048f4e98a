"""The parts of a draft: its tools, its rules and its caps."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from django.core.exceptions import ValidationError
from django.db.models import Model
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema_field
from pydantic import Field, RootModel
from rest_framework import serializers

from agents.api.agents import named_agent
from agents.checks import rule_problems
from agents.models import ApprovalRule, Cap, ToolBinding
from agents.publishing import lock_as_editor
from agents.rules.conditions import Condition, Op
from agents.rules.rule import Rule
from agents.rules.sign_off import Mode
from agents.subagents.pins import delegated_tools
from config.accounts.resources import Resource
from config.core.checking import validate
from config.core.serializers import RowSerializer
from mcp_servers.api import ToolByKey

MAX_NUMBER_LENGTH = 100


class Conditions(RootModel[list[Condition]]):
    """All of them must hold. A rule with none matches every call."""

    root: list[Condition] = Field(max_length=20)


@extend_schema_field(Conditions)  # type: ignore[arg-type]
class ConditionsField(serializers.Field):
    def to_internal_value(self, data: Any) -> list[dict[str, Any]]:
        conditions = validate(Conditions, data, within="when").root
        for condition in conditions:
            if any("\0" in str(text) for text in (condition.field, *condition.values)):
                raise serializers.ValidationError(_("Text cannot hold the NUL character."))
            if any(
                len(str(v)) > MAX_NUMBER_LENGTH for v in condition.values if not isinstance(v, str)
            ):
                message = _("A number can have up to %d characters.") % MAX_NUMBER_LENGTH
                raise serializers.ValidationError(message)
        return [condition.model_dump() for condition in conditions]

    def to_representation(self, value: Any) -> Any:
        return value


class PartSerializer(RowSerializer):
    hidden_fields = ("agent",)

    tool = ToolByKey()


class BindingSerializer(PartSerializer):
    """A tool that the agent may call, and its setting for calls that no rule matches."""

    final_fields = ("tool",)

    class Meta:
        model = ToolBinding

    def check(self, row: ToolBinding, changed: Mapping[str, Any]) -> None:
        require_listed(row, changed)


class SentenceSerializer(PartSerializer):
    sentence = serializers.CharField(source="__str__", read_only=True)


class ApprovalRuleSerializer(SentenceSerializer):
    when = ConditionsField(source="conditions", required=False)

    class Meta:
        model: Any = ApprovalRule

    def check(self, row: Any, changed: Mapping[str, Any]) -> None:
        _require_bound(row, changed)
        if changed.keys() & {"tool", "conditions"}:
            _require_fields(row, row.as_rule().when, "when")


class DailyCapSerializer(SentenceSerializer):
    class Meta:
        model = Cap

    def check(self, row: Cap, changed: Mapping[str, Any]) -> None:
        _require_bound(row, changed)
        if not row.field and row.per_day != int(row.per_day):
            raise ValidationError({"per_day": _("Calls are counted in whole numbers.")})
        if row.field and changed.keys() & {"tool", "field"}:
            _require_fields(row, [Condition(field=row.field, op=Op.GT, value=0)], "field")


def require_listed(row: Any, changed: Mapping[str, Any]) -> None:
    if "tool" in changed and not row.tool.listed:
        raise ValidationError({"tool": _("The server no longer offers %s.") % row.tool})


def _require_bound(row: Any, changed: Mapping[str, Any]) -> None:
    if "tool" not in changed or row.agent.tool_bindings.filter(tool=row.tool).exists():
        return
    if row.tool.key not in delegated_tools(row.agent):
        raise ValidationError({"tool": _("%s is not one of the agent's tools.") % row.tool})


def _require_fields(row: Any, conditions: Iterable[Condition], name: str) -> None:
    """With no approvers, because a draft may name a group that has too few people so far."""
    rule = Rule(tool=row.tool.key, mode=Mode.DENY, when=tuple(conditions))
    if problems := list(rule_problems(rule, row.tool.input_schema)):
        raise ValidationError({name: problems})


class DraftParts(Resource):
    lookup_field = "id"
    related: ClassVar[tuple[str, ...]] = ("tool__server",)

    def parent(self) -> dict[str, Model]:
        return {"agent": named_agent(self.kwargs["slug"], self.caller)}

    def authorise(self, row: Any) -> None:
        lock_as_editor(row.agent_id, self.caller)


class Bindings(DraftParts):
    """The tools of an agent's draft."""

    noun = "binding"
    serializer_class = BindingSerializer


class Rules(DraftParts):
    """The approval rules of an agent's draft."""

    noun = "rule"
    serializer_class = ApprovalRuleSerializer


class Caps(DraftParts):
    """The daily caps of an agent's draft."""

    noun = "cap"
    serializer_class = DailyCapSerializer
