"""From a filled form or a pressed button to a message, whichever interface it came by."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from django.utils.translation import gettext as _

from agents.live import usable_agent
from agents.pages.components import Button, Component, Form, Page
from agents.pages.filled import FilledForm
from agents.pages.forms import PageForm, reach_for
from config.accounts.caller import Caller
from config.core import exact_json
from config.core.errors import Invalid, NotFound
from gray_release.assignment import assign
from sessions.engine.starting import NewMessage, refuse_long_message
from sessions.files.uploads import own_files

Kind = TypeVar("Kind", bound=Component)


def digest_of(component: Component) -> str:
    """By which the server knows that a page still shows what is published."""
    return exact_json.digest(component.model_dump())[:16]


@dataclass(frozen=True, slots=True)
class UsedPage:
    """An agent's page, for one person."""

    agent_id: int
    slug: str
    components: Page
    caller: Caller
    stamp: uuid.UUID

    @classmethod
    def of(cls, slug: str, caller: Caller, stamp: uuid.UUID) -> Self:
        """In the version that they get now."""
        agent = usable_agent(stamp, slug, caller)
        return cls(agent.id, slug, assign(agent, caller, stamp).snapshot.page, caller, stamp)

    def find(self, kind: type[Kind], name: str, *, field: str | None = None) -> Kind:
        for component in self.components:
            if isinstance(component, kind) and component.name == name:
                return component
        raise NotFound(_("The agent's page has no “%s” now. Reload it.") % name[:50], field=field)

    def form(self, designed: Form, **options: Any) -> PageForm:
        reach_of = reach_for(self.agent_id, self.caller, self.stamp)
        return PageForm(designed, reach_of=reach_of, name_of_file=self._name_of_file, **options)

    def _name_of_file(self, file_id: uuid.UUID) -> str | None:
        return own_files(self.caller).filter(pk=file_id).values_list("name", flat=True).first()


def message_of_form(form: PageForm) -> NewMessage:
    text = form.as_message()
    refuse_long_message(text)
    return NewMessage(text, files=form.file_ids, from_page={"form": form.designed.name})


def message_of_button(button: Button, *, field: str | None = None) -> NewMessage:
    """The arguments are the version's: no client can change them."""
    if button.action == "form":
        raise Invalid(_("This button opens the form “%s”. Send that.") % button.form, field=field)
    if button.action == "prompt":
        return NewMessage(button.prompt, from_page={"button": button.name})
    call = {"tool": button.tool, "arguments": button.arguments}
    return NewMessage(button.label, from_page={"button": button.name, "call": call})


def with_page_input(
    message: NewMessage, page: UsedPage, form: FilledForm | None, button: str | None, path: str = ""
) -> NewMessage:
    """For programs. The form or button takes the place of the message's text."""
    if form and button:
        raise Invalid(_("Send a form or a button, not both."), field=f"{path}button")
    if form:
        designed = page.find(Form, form.name, field=f"{path}form.name")
        made = message_of_form(_checked(page, designed, form.values, f"{path}form.values"))
    else:
        field = f"{path}button"
        made = message_of_button(page.find(Button, button or "", field=field), field=field)
    files = (*message.files, *(file for file in made.files if file not in message.files))
    return replace(message, text=made.text, files=files, from_page=made.from_page)


def _checked(page: UsedPage, designed: Form, values: Mapping[str, Any], path: str) -> PageForm:
    form = page.form(designed, data=values)
    for name in values.keys() - form.fields.keys():
        raise Invalid(_("The form has no such field."), field=f"{path}.{name[:50]}")
    for name, errors in form.errors.items():
        raise Invalid(" ".join(map(str, errors)), field=f"{path}.{name}")
    return form
