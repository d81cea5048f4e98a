from typing import Any

from django import template

from mcp_servers.connectors import operations

register = template.Library()


@register.filter
def request_line(schema: dict[str, Any]) -> str:
    return " ".join(operations.request_line(schema))
