from itertools import groupby
from typing import Any

from django import forms
from django.db.models import Q
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from agents.models import Agent
from config.accounts.models import User
from config.accounts.roles import OPERATORS
from config.core.console.forms import VersionedForm
from mcp_servers.admin.tools import effect_badge
from mcp_servers.models import Tool


class ToolPicker(forms.CheckboxSelectMultiple):
    """Tick boxes, grouped by server."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> Any:
        ticked = set(self.format_value(value) or ())
        choices: Any = self.choices
        tools = [choice.instance for choice, _label in choices]
        servers = [
            (server, [(tool, effect_badge(tool), str(tool.pk) in ticked) for tool in its_tools])
            for server, its_tools in groupby(tools, key=lambda tool: tool.server)
        ]
        return render_to_string("agents/tool_picker.html", {"name": name, "servers": servers})

    def id_for_label(self, id_: str, index: Any = None) -> str:
        return ""


class DraftForm(VersionedForm):
    tools = forms.ModelMultipleChoiceField(
        Tool.objects.none(), label=_("Tools"), required=False, widget=ToolPicker
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        agent: Agent = self.instance
        bound = list(agent.tool_bindings.values_list("tool", flat=True)) if agent.pk else []
        self.initial.setdefault("tools", bound)
        fields: dict[str, Any] = self.fields
        offered = Tool.objects.filter(Q(listed=True) | Q(pk__in=bound))
        fields["tools"].queryset = offered.select_related("server").defer("input_schema")
        if "owner" not in fields:
            return  # The page is read-only.
        can_edit = Q(is_active=True) & (Q(groups__name=OPERATORS) | Q(is_superuser=True))
        owners = User.objects.filter(can_edit | Q(pk=agent.owner_id))
        fields["owner"].queryset = owners.distinct().order_by("username")
        for name, rows in (("prompt", 10), ("standing_notes", 3), ("starter_prompts", 3)):
            fields[name].widget.attrs["rows"] = rows

    def clean(self) -> dict[str, Any]:
        values = super().clean()
        is_disowned = not (values.get("owner") or values.get("owner_group"))
        if is_disowned and {"owner", "owner_group"} & set(self.changed_data):
            self.add_error("owner", _("Choose an owner or an owning group."))
        return values

    def save_tools(self) -> None:
        """A tool that stays ticked keeps its approval setting."""
        bindings, chosen = self.instance.tool_bindings, self.cleaned_data["tools"]
        bindings.exclude(tool__in=chosen).delete()
        for tool in chosen.exclude(pk__in=bindings.values("tool")):
            bindings.create(tool=tool)
