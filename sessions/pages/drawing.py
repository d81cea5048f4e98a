"""A page's components as HTML, for the chat and for the designer's preview."""

import uuid
from dataclasses import dataclass
from typing import Any

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString

from agents.pages.components import Button, Form, Text
from agents.pages.forms import ObjectField, PageForm
from sessions.markdown import render_markdown
from sessions.pages.using import UsedPage, digest_of


@dataclass(frozen=True, slots=True)
class Drawing:
    page: UsedPage
    session_id: uuid.UUID | None = None
    is_inert: bool = False
    """In a preview or a rehearsal, where nothing may start a real run."""

    def address(self, route: str, *names: str) -> str:
        path = reverse(route, args=[self.page.slug, *names])
        return f"{path}?session={self.session_id}" if self.session_id else path

    def text(self, text: Text) -> SafeString:
        context = {"text": text, "html": render_markdown(text.text)}
        return render_to_string("pages/text.html", context)

    def button(self, button: Button) -> SafeString:
        if button.action == "form":
            address = self.address("page-form", button.form)
        else:
            address = self.address("page-button", button.name)
        context = {"button": button, "address": address, "seen": digest_of(button)}
        return render_to_string("pages/button.html", {**context, "is_inert": self.is_inert})

    def blank_form(self, designed: Form, place: str, **options: Any) -> SafeString:
        """`place` tells the copies of a form on one page apart."""
        return self.form(self.page.form(designed, **options), place)

    def form(self, form: PageForm, place: str, *, notice: str = "") -> SafeString:
        designed = form.designed
        element_id = f"form-{designed.name}-{place}"
        form.prefix, form.auto_id = "field", f"{element_id}-%s"
        rows = []
        for field in designed.fields:
            control = form.fields[field.name]
            control.help_text = field.help
            if isinstance(control, ObjectField) and control.is_searched:
                control.widget.attrs |= self._searching(designed, field.name, element_id)
            rows.append((field, form[field.name]))
        context = {
            "designed": designed,
            "description": render_markdown(designed.description),
            "rows": rows,
            "id": element_id,
            "place": place,
            "seen": digest_of(designed),
            "address": self.address("page-form", designed.name),
            "notice": notice,
            "is_inert": self.is_inert,
        }
        return render_to_string("pages/form.html", context)

    def _searching(self, designed: Form, field: str, element_id: str) -> dict[str, str]:
        list_id = f"{element_id}-{field}-values"
        return {
            "list": list_id,
            "autocomplete": "off",
            "hx-get": reverse("page-values", args=[self.page.slug, designed.name, field]),
            "hx-trigger": "focus once, input changed delay:200ms",
            "hx-target": f"#{list_id}",
            "hx-swap": "innerHTML",
            "hx-sync": "this:replace",
        }
