"""What a rule about one tool can test: its arguments, its facts, and its batch."""

from typing import Any

from django.utils.text import capfirst
from django.utils.translation import gettext as _

from agents.admin.rules.schema import Kind, Shape, path_label, single_values
from agents.business.live import Values, values_of
from agents.rules.context import (
    BATCH,
    BATCH_TOTAL,
    FACTS,
    argument_behind,
    field_in_words,
    rule_schema,
)
from agents.rules.fields import EACH
from mcp_servers.models import Tool


class Subjects:
    def __init__(self, schema: dict[str, Any], tool: Tool | None) -> None:
        lookups = [row.as_spec() for row in tool.fact_lookups.all()] if tool else []
        declarations = tool.declarations.select_related("kind") if tool else []
        self._kinds = {row.path.removesuffix(EACH): row.kind for row in declarations}
        self._fact_labels = {
            f"{FACTS}.{fact.name}": fact.label for spec in lookups for fact in spec.facts
        }
        whole = rule_schema(schema, lookups) if tool else schema
        self.root, arguments = Shape(whole), single_values(schema)
        self.amounts = {
            path: shape
            for path, shape in arguments.items()
            if shape.can_hold_an_amount and not self.values_for(path)
        }
        summed = {path.replace(EACH, "") for path in self.amounts}
        further = [
            path
            for path in single_values(whole)
            if path.startswith((FACTS, BATCH))
            and (not path.startswith(BATCH_TOTAL) or argument_behind(path) in summed)
        ]
        self.paths = list(dict.fromkeys([*arguments, *further]))

    def values_for(self, path: str) -> Values | None:
        """If the argument is declared to be of a kind."""
        kind = self._kinds.get(path.removesuffix(EACH))
        return values_of(kind) if kind else None

    def label(self, path: str) -> str:
        if path.startswith(FACTS):
            return _("Fact: %s") % (self._fact_labels.get(path) or path.partition(".")[2])
        if path.startswith(BATCH):
            return str(capfirst(field_in_words(path)))
        kind = self._kinds.get(path.removesuffix(EACH))
        return f"{path_label(path)}: {kind.label}" if kind else path_label(path)

    def read_code(self, path: str, code: str) -> Any:
        """A code is text, such as 1.10 or 00420, unless the tool takes only numbers."""
        shape = self.root.at(path)
        return shape.read(code) if shape.kind is Kind.NUMBER else code

    def read(self, path: str, text: str) -> Any:
        """A fact has no schema to say that it is a yes or no."""
        if path.startswith(FACTS) and text in ("true", "false"):
            return text == "true"
        return self.root.at(path).read(text)
