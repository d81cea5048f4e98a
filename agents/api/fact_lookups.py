"""The REST calls for fact lookups."""

from typing import Any

from agents.tools.fact_lookups import save_fact_lookup
from config.accounts.resources import Resource
from config.core.checking import validate
from config.core.serializers import RowSerializer
from mcp_servers.api import ToolByKey
from mcp_servers.lookups import LookupSpec
from mcp_servers.models import FactLookup


class FactLookupSerializer(RowSerializer):
    final_fields = ("tool",)

    tool = ToolByKey(help_text="The write, such as `erp.pay`.")
    lookup = ToolByKey(help_text="The read, such as `erp.get_supplier`.")

    class Meta:
        model = FactLookup

    def validate(self, values: dict[str, Any]) -> dict[str, Any]:
        stated = {
            name: values.get(name, getattr(self.instance or FactLookup(), name))
            for name in ("arguments", "facts")
        }
        return values | validate(LookupSpec, {"tool": "", **stated}).columns()


class FactLookups(Resource):
    """Reads whose answers a write's card shows. A fact has `name`, `label`, `path`, `binding`."""

    noun = "fact_lookup"
    serializer_class = FactLookupSerializer
    lookup_field = "id"
    related = ("tool__server", "lookup__server")

    def save(self, row: FactLookup) -> None:
        save_fact_lookup(row, actor=self.caller)
