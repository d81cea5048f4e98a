"""A fact lookup as controls: one for each argument of the read, and a row for each fact."""

import re
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget

from agents.tools.fact_lookups import (
    arguments_to_fill,
    joint_problems,
    lookup_problems,
    others_of,
    sources_in,
)
from config.core.console.forms import VersionedForm
from mcp_servers.lookups import MAX_FACTS, MAX_LABEL_LENGTH, MAX_NAME_LENGTH, MAX_PATH_LENGTH, Fact
from mcp_servers.models import Effect, FactLookup, Tool


def _text(example: str) -> forms.Widget:
    return UnfoldAdminTextInputWidget({"placeholder": example})


class FactForm(forms.Form):
    label = forms.CharField(
        label=_("Label on the card"), max_length=MAX_LABEL_LENGTH, required=False, widget=_text("")
    )
    path = forms.CharField(
        label=_("Field of the answer"), max_length=MAX_PATH_LENGTH, widget=_text("bank.iban")
    )
    name = forms.RegexField(
        rf"^\w{{1,{MAX_NAME_LENGTH}}}$",
        label=_("Name in rules"),
        strip=True,
        required=False,
        widget=_text(""),
        error_messages={"invalid": _("Use up to 60 letters, digits and underscores.")},
    )
    binding = forms.BooleanField(label=_("Binding"), required=False)

    def as_fact(self) -> Fact:
        values = self.cleaned_data
        name = values["name"] or re.sub(r"\W", "_", values["path"])[-60:]
        return Fact(
            **{**values, "name": name, "path": "" if values["path"] == name else values["path"]}
        )


class FactLookupForm(VersionedForm):
    lookup = forms.ModelChoiceField(
        Tool.objects.filter(effect=Effect.READ).select_related("server"),
        label=_("Read tool"),
        empty_label=_("Choose a tool"),
        widget=UnfoldAdminSelectWidget({"data-redraws": ""}),
        help_text=_("Only tools that are marked as only reading are listed."),
    )

    class Meta:
        model = FactLookup
        fields = ("lookup",)

    def __init__(self, *args: Any, tool: Tool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.instance.tool = tool
        self.initial.setdefault("lookup", None)
        self.filling = self._argument_form()
        self.fact_forms = self._fact_forms()

    def _argument_form(self) -> forms.Form:
        """An argument that has just appeared starts from the write's of the same name."""
        try:
            read = self.fields["lookup"].clean(self["lookup"].value())
        except forms.ValidationError:
            return forms.Form(self.data or None)
        form = forms.Form(self.data.copy() if self.is_bound else None, prefix="argument")  # type: ignore[attr-defined]
        sources = sources_in(self.instance.tool)
        for name, is_required in arguments_to_fill(read.input_schema).items():
            form.fields[name] = forms.ChoiceField(
                label=name,
                choices=[
                    ("", _("Choose an argument") if is_required else _("Leave it out")),
                    *zip(sources, sources, strict=True),
                ],
                required=is_required,
                initial=self.instance.arguments.get(name),
                widget=UnfoldAdminSelectWidget,
            )
            if self.is_bound and "preview" in self.data and name in sources:
                form.data.setdefault(form.add_prefix(name), name)  # type: ignore[attr-defined]
        return form

    def _fact_forms(self) -> dict[str, FactForm]:
        if self.is_bound:
            keys = self.data.getlist("fact-key")[: MAX_FACTS + 1]  # type: ignore[attr-defined]
            return {key: FactForm(self.data, prefix=f"fact-{key}") for key in keys}
        shown = [{**fact, "path": fact.get("path") or fact["name"]} for fact in self.instance.facts]
        return {
            str(key): FactForm(initial=fact, prefix=f"fact-{key}")
            for key, fact in enumerate(shown or [{}])
        }

    def has_changed(self) -> bool:
        return True  # The service saves only what differs.

    def clean(self) -> dict[str, Any]:
        values = super().clean()
        parts = [self.filling, *self.fact_forms.values()]
        if not 0 < len(self.fact_forms) <= MAX_FACTS:
            raise forms.ValidationError(_("List from 1 to %d facts.") % MAX_FACTS)
        if not all(part.is_valid() for part in parts) or "lookup" not in values:
            raise forms.ValidationError(_("Something below is missing or wrong."))
        row = self.instance
        row.lookup = values["lookup"]
        row.arguments = {name: path for name, path in self.filling.cleaned_data.items() if path}
        row.facts = [form.as_fact().model_dump() for form in self.fact_forms.values()]
        if problems := [*lookup_problems(row), *joint_problems(row.tool, [*others_of(row), row])]:
            raise forms.ValidationError(problems)
        return values
