from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from rest_framework import serializers

from agents.api.drafts import DraftParts
from agents.models import Subagent
from config.core.serializers import RowSerializer, Text


class SubagentSerializer(RowSerializer):
    """Either `published`, the slug of another agent, or a `prompt` with some of the `tools`."""

    hidden_fields = ("agent",)

    tools = serializers.ListField(
        child=Text(), required=False, help_text="Keys of the agent's tools, such as `ledger.pay`."
    )

    class Meta:
        model = Subagent

    def check(self, row: Subagent, changed: Mapping[str, Any]) -> None:
        own = {each.tool.key for each in row.agent.tool_bindings.select_related("tool__server")}
        if lacking := [key for key in changed.get("tools", ()) if key not in own]:
            raise ValidationError({"tools": _("%s is not one of the agent's tools.") % lacking[0]})


class Subagents(DraftParts):
    """The sub-agents of an agent's draft."""

    noun = "subagent"
    related = ()
    serializer_class = SubagentSerializer


urlpatterns = Subagents.urls("agents/<slug:slug>/subagents", "int")
