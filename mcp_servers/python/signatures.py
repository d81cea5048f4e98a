"""From a typed Python function to a tool's definition, and from a call's JSON to its arguments."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, get_type_hints

import pydantic
from django.utils.translation import gettext as _
from pydantic.json_schema import GenerateJsonSchema

from config.core import exact_json
from config.core.errors import Problems
from mcp_servers.calls import ToolDefinition
from mcp_servers.python.contract import Caller


@dataclass(frozen=True, slots=True)
class PythonTool:
    function: Callable[..., Any]
    definition: ToolDefinition
    parameters: type[pydantic.BaseModel]
    caller_parameters: tuple[str, ...]

    @property
    def is_write(self) -> bool:
        return not self.definition.read_only_hint

    def keywords(self, arguments: dict[str, Any], caller: Caller) -> dict[str, Any]:
        # Forbidden at every depth: an approver must not sign a value that is then dropped.
        values = self.parameters.model_validate(arguments, extra="forbid")
        fields = self.parameters.model_fields.items()
        given = {str(field.alias): getattr(values, name) for name, field in fields}
        return given | dict.fromkeys(self.caller_parameters, caller)


class _PlainSchema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def decimal_schema(self, schema: Any) -> dict[str, Any]:
        # Pydantic offers text as well, to keep the digits. Here a number keeps them too.
        return super().decimal_schema(schema)["anyOf"][0]


def describe_function(function: Callable[..., Any], name: str, *, is_write: bool) -> PythonTool:
    """Raises Problems, with all that keeps the function from being a tool."""
    try:
        hints = get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters.values()
    except Exception as error:  # Evaluating a hint runs the developer's code.
        raise Problems([_("Its type hints cannot be read: %s.") % error]) from None
    if problems := _problems(function, list(parameters), hints):
        raise Problems(problems)
    callers = tuple(each.name for each in parameters if hints[each.name] is Caller)
    # By alias, because a parameter may be called `json` or `copy`, as a model's methods are.
    fields: dict[str, Any] = {
        f"argument_{index}": (
            Annotated[hints[each.name], pydantic.Field(alias=each.name)],
            ... if each.default is each.empty else each.default,
        )
        for index, each in enumerate(parameters)
        if each.name not in callers
    }
    try:
        shape = pydantic.create_model(name, __config__={"extra": "forbid"}, **fields)
        schema = shape.model_json_schema(schema_generator=_PlainSchema)
        del schema["title"]
        schema = exact_json.loads(exact_json.encode(schema))  # As it will read once stored.
    except Exception as error:
        why = str(error).splitlines()[0].partition(". ")[0]
        raise Problems([_("A parameter's type has no JSON form: %s.") % why]) from None
    definition = ToolDefinition(name, inspect.getdoc(function) or "", schema, not is_write)
    return PythonTool(function, definition, shape, callers)


def _problems(
    function: Callable[..., Any], parameters: list[inspect.Parameter], hints: dict[str, Any]
) -> list[str]:
    problems = []
    if not inspect.getdoc(function):
        problems.append(_("It needs a docstring, which tells the model what it does."))
    written = inspect.unwrap(function)
    if inspect.isgeneratorfunction(written) or inspect.isasyncgenfunction(written):
        problems.append(_("It must return its result, not yield it."))
    for each in parameters:
        if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            problems.append(_("The parameter “%s” cannot be passed by name.") % each.name)
        elif each.name not in hints:
            problems.append(_("The parameter “%s” has no type hint.") % each.name)
        elif hints[each.name] is not Caller and _mentions_caller(hints[each.name]):
            # As an ordinary argument, it would let the model say who is calling.
            problems.append(_("Give the parameter “%s” the plain type Caller.") % each.name)
    return problems


def _mentions_caller(hint: Any) -> bool:
    return hint is Caller or any(map(_mentions_caller, getattr(hint, "__args__", ())))
