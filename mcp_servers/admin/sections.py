"""Sections that higher packages add to the page of a tool, and of its server."""

from django.http import HttpRequest

from config.core.console.panels import Panels
from mcp_servers.models import Tool

_sections = Panels()
catalogue_section = _sections.register
"""For a function of the request and the page's tools."""


def sections_for(request: HttpRequest, tools: list[Tool]) -> list[str]:
    return _sections.render(request, tools) if tools else []


def is_tool_page(request: HttpRequest) -> bool:
    """As opposed to its server's, which lists every tool."""
    return getattr(request.resolver_match, "url_name", "") == "mcp_servers_tool_change"
