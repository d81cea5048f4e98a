"""A SQL tool as an integrator defines it, and as the catalogue keeps it."""

from typing import Annotated, Any, Literal

from django.utils.translation import gettext as _
from pydantic import Field, ValidationInfo, field_validator

from config.core.errors import Invalid
from config.core.shapes import Frozen, NoNul
from mcp_servers.calls import ToolDefinition
from mcp_servers.connectors.sql.statements import DIALECTS, BadStatement, read_statement
from mcp_servers.models import OPERATION

CALLER = "caller"
DEFAULT_ROWS = 1000
MAX_ROWS = 50_000
MAX_PARAMETERS = 50
MAX_STATEMENT_LENGTH = 20_000

ParameterType = Literal["string", "integer", "number", "boolean", "date"]


class SqlParameter(Frozen):
    name: str = Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,59}$")
    type: ParameterType = "string"
    description: Annotated[str, Field(max_length=1000), NoNul] = ""
    required: bool = Field(True, description="One that is left out is NULL.")

    @field_validator("name")
    @classmethod
    def _is_not_caller(cls, name: str) -> str:
        if name.lower() == CALLER:
            raise ValueError(_(":caller is always the caller's username. Do not declare it."))
        return name

    def as_property(self) -> dict[str, str]:
        as_date = {"type": "string", "format": "date"}
        kind: dict[str, str] = as_date if self.type == "date" else {"type": self.type}
        return {**kind, "description": self.description} if self.description else kind


class SqlTool(Frozen):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")
    description: Annotated[str, Field(max_length=4000), NoNul] = ""
    parameters: tuple[SqlParameter, ...] = Field((), max_length=MAX_PARAMETERS)
    statement: Annotated[str, Field(max_length=MAX_STATEMENT_LENGTH), NoNul] = Field(
        description="One SELECT with `:named` parameters. `:caller` is the caller's username."
    )
    max_rows: int = Field(DEFAULT_ROWS, ge=1, le=MAX_ROWS)

    @field_validator("parameters")
    @classmethod
    def _are_distinct(cls, parameters: tuple[SqlParameter, ...]) -> tuple[SqlParameter, ...]:
        if len({each.name for each in parameters}) < len(parameters):
            raise ValueError(_("Two parameters have the same name."))
        return parameters

    @field_validator("statement")
    @classmethod
    def _suits_some_database(cls, statement: str, info: ValidationInfo) -> str:
        """Which database it is for is known only to `definition_of`."""
        if (parameters := info.data.get("parameters")) is None:
            return statement
        problems = [_problem(statement, parameters, scheme) for scheme in DIALECTS]
        if all(problems):
            raise ValueError(problems[0])
        return statement


def _problem(statement: str, parameters: tuple[SqlParameter, ...], scheme: str) -> str:
    try:
        used = set(read_statement(statement, scheme).names) - {CALLER}
    except BadStatement as error:
        return str(error)
    declared = {each.name for each in parameters}
    if undeclared := used - declared:
        return _("The statement uses :%s, which is not among the parameters.") % min(undeclared)
    if unused := declared - used:
        return _("The statement does not use the parameter :%s.") % min(unused)
    return ""


def definition_of(tool: SqlTool, url: str = "") -> ToolDefinition:
    """Given the server's address, it raises Invalid unless the statement suits that database."""
    scheme = url.partition(":")[0].lower()
    if scheme in DIALECTS and (problem := _problem(tool.statement, tool.parameters, scheme)):
        raise Invalid(problem, field="statement")
    schema = {
        "type": "object",
        "properties": {each.name: each.as_property() for each in tool.parameters},
        "required": [each.name for each in tool.parameters if each.required],
        "additionalProperties": False,
        OPERATION: tool.model_dump(mode="json", exclude={"name", "description"}),
    }
    return ToolDefinition(tool.name, tool.description, schema, read_only_hint=True)


def sql_tool_of(name: str, description: str, input_schema: dict[str, Any]) -> SqlTool:
    """The reverse of `definition_of`."""
    return SqlTool(name=name, description=description, **input_schema[OPERATION])
