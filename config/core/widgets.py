from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString


class QuickSelect(forms.Select):
    """For many options. Django renders two templates for each; this, none."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        chosen = self.format_value(value)

        def option(key: Any, label: Any) -> SafeString:
            if isinstance(label, list | tuple):
                return format_html('<optgroup label="{}">{}</optgroup>', key, options(label))
            selected = " selected" if str(key) in chosen else ""
            return format_html('<option value="{}"{}>{}</option>', key, selected, label)

        def options(choices: Any) -> SafeString:
            return format_html_join("", "{}", ((option(*choice),) for choice in choices))

        attributes = flatatt(self.build_attrs(self.attrs, attrs))
        return format_html(
            '<select name="{}"{}>{}</select>', name, attributes, options(self.choices)
        )
