"""The form of a SQL tool. It has a row of fields for each `:parameter` in the statement."""

from contextlib import suppress
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from unfold.widgets import (
    UnfoldAdminIntegerFieldWidget,
    UnfoldAdminSelectWidget,
    UnfoldAdminTextareaWidget,
    UnfoldAdminTextInputWidget,
)

from config.core import exact_json
from config.core.checking import validate
from config.core.console.forms import MultilineField
from config.core.errors import Refusal
from mcp_servers.connectors.sql.definitions import (
    CALLER,
    DEFAULT_ROWS,
    MAX_PARAMETERS,
    MAX_ROWS,
    MAX_STATEMENT_LENGTH,
    SqlTool,
    sql_tool_of,
)
from mcp_servers.connectors.sql.statements import BadStatement, read_statement
from mcp_servers.models import McpServer, Tool

TYPES = (
    ("string", _("Text")),
    ("integer", _("Whole number")),
    ("number", _("Decimal number")),
    ("date", _("Date (YYYY-MM-DD)")),
    ("boolean", _("True or false")),
)
_PARTS = ("type", "description", "optional", "trial")


class SqlToolForm(forms.Form):
    name = forms.SlugField(
        label=_("Name"),
        max_length=64,
        widget=UnfoldAdminTextInputWidget,
        help_text=_("Such as “open_invoices”. Agents and rules refer to it, so it is final."),
    )
    description = MultilineField(
        label=_("Description"),
        required=False,
        widget=UnfoldAdminTextareaWidget({"rows": 2}),
        help_text=_("The model chooses the tool by this. It does not see the statement."),
    )
    statement = MultilineField(
        label=_("Statement"),
        max_length=MAX_STATEMENT_LENGTH,
        widget=UnfoldAdminTextareaWidget(
            {"rows": 8, "class": "cs-statement", "spellcheck": "false"}
        ),
        help_text=_(
            "One SELECT. Write :supplier for a value that the model gives, "
            "and :caller for the username of the person who asks."
        ),
    )
    max_rows = forms.IntegerField(
        label=_("Row limit"),
        initial=DEFAULT_ROWS,
        min_value=1,
        max_value=MAX_ROWS,
        widget=UnfoldAdminIntegerFieldWidget,
        help_text=_("A longer result is cut, and says so."),
    )
    replaces = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, server: McpServer, tool: Tool | None) -> None:
        super().__init__(data, initial=_initial(tool) if tool else {})
        self.fields["name"].disabled = bool(tool)
        self.scheme = server.url.partition(":")[0]
        self.names = self._parameter_names()
        self.new_names = [n for n in self.names if data and f"type-{n}" not in self.data]
        for name in self.names:
            self._add_parameter(name)

    def _parameter_names(self) -> list[str]:
        text = (self["statement"].value() or "")[:MAX_STATEMENT_LENGTH]
        # While the statement has a mistake, the rows stay as they were, with what was typed.
        names = [key[5:] for key in self.data or self.initial if key.startswith("type-")]
        with suppress(BadStatement):
            names = [*read_statement(text, self.scheme).names]
        return [name for name in dict.fromkeys(names) if name != CALLER][: MAX_PARAMETERS + 1]

    def _add_parameter(self, name: str) -> None:
        def labelled(text: Any) -> dict[str, str]:
            return {"aria-label": f"{name}: {text}"}

        fields = (
            forms.ChoiceField(choices=TYPES, widget=UnfoldAdminSelectWidget(labelled(_("Type")))),
            forms.CharField(widget=UnfoldAdminTextInputWidget(labelled(_("Meaning")))),
            forms.BooleanField(widget=forms.CheckboxInput(labelled(_("Optional")))),
            forms.CharField(widget=UnfoldAdminTextInputWidget(labelled(_("Value to try")))),
        )
        for part, field in zip(_PARTS, fields, strict=True):
            field.required = False
            self.fields[f"{part}-{name}"] = field

    def parameter_rows(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(name, [self[f"{part}-{name}"] for part in _PARTS]) for name in self.names]

    def clean_statement(self) -> str:
        try:
            read_statement(self.cleaned_data["statement"], self.scheme)
        except BadStatement as error:
            raise forms.ValidationError(str(error)) from None
        return self.cleaned_data["statement"]

    def as_tool(self) -> SqlTool:
        """Raises Invalid."""
        values = self.cleaned_data
        parameters = [
            {
                "name": name,
                "type": values[f"type-{name}"] or "string",
                "description": values[f"description-{name}"],
                "required": not values[f"optional-{name}"],
            }
            for name in self.names
        ]
        own = {key: values[key] for key in ("name", "description", "statement", "max_rows")}
        return validate(SqlTool, {**own, "parameters": parameters})

    def trial_arguments(self, tool: SqlTool) -> dict[str, Any]:
        """A value that is not of its type stays text, which the tool then refuses."""
        arguments = {}
        for parameter in tool.parameters:
            if text := self.cleaned_data[f"trial-{parameter.name}"]:
                arguments[parameter.name] = text
                if parameter.type not in ("string", "date"):
                    with suppress(ValueError):
                        arguments[parameter.name] = exact_json.loads(text.lower())
        return arguments

    def show(self, refusal: Refusal) -> None:
        self.add_error(refusal.field if refusal.field in self.fields else None, refusal.message)


def _initial(tool: Tool) -> dict[str, Any]:
    defined = sql_tool_of(tool.name, **tool.offered_definition)
    initial = defined.model_dump() | {"replaces": tool.offered_hash if tool.listed else ""}
    for each in defined.parameters:
        values = (each.type, each.description, not each.required, "")
        initial |= {f"{part}-{each.name}": v for part, v in zip(_PARTS, values, strict=True)}
    return initial
