"""The tools by which an agent asks its user to fill a form."""

from typing import Any

from agents.pages.components import Form, FormField, Page
from sessions.models import ToolCall

FORM_PREFIX = "form_"
SHOWN = (
    "The form is now shown to the user. End your turn with a short sentence. "
    "Their answers will come as their next message."
)
MAX_PREFILL_LENGTH = 10_000


def tool_name(form: Form) -> str:
    # Without a double underscore, no catalogue tool is offered under it.
    return FORM_PREFIX + form.name.replace("__", "_-")


def forms_to_ask(page: Page) -> dict[str, Form]:
    return {tool_name(each): each for each in page if isinstance(each, Form) and each.agent_may_ask}


def asks_for_form(call: ToolCall) -> bool:
    is_form_tool = call.tool.startswith(FORM_PREFIX) and "." not in call.tool
    return is_form_tool and call.state == ToolCall.State.SUCCEEDED


def answer_id(call: ToolCall) -> str:
    """The id of the message that answers the call's form, so that it is answered once."""
    return f"form-{call.pk}"


def description_of(form: Form) -> str:
    return (
        f"Ask the user to fill the form “{form.title}”. {form.description}\n"
        "Give the values that you already know, to prefill it, and leave the others out."
    )


def parameters_of(form: Form) -> dict[str, Any]:
    fields = {field.name: _schema(field) for field in form.fields if field.type != "file"}
    return {"type": "object", "properties": fields, "additionalProperties": False}


def _schema(field: FormField) -> dict[str, Any]:
    hints = {
        "money": f"An amount in {field.currency or 'digits'}, as 1200.50.",
        "date": "As 2027-01-31.",
        "object": f"A code of the kind {field.object_kind}.",
    }
    words = " ".join(filter(None, [f"{field.label}.", field.help, hints.get(field.type)]))
    if field.type == "choice":
        return {"type": "string", "description": words, "enum": list(field.choices)}
    return {"type": "string", "description": words, "maxLength": MAX_PREFILL_LENGTH}
