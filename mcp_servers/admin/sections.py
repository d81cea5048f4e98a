"""Sections that higher packages add to the page of a tool, and of its server."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string

from mcp_servers.models import Tool

SectionContext = Callable[[HttpRequest, list[Tool]], dict[str, Any]]

_sections: list[tuple[str, SectionContext]] = []


def catalogue_section(template: str) -> Callable[[SectionContext], SectionContext]:
    """Register a function that gives the template's context for the page's tools."""

    def register(context: SectionContext) -> SectionContext:
        _sections.append((template, context))
        return context

    return register


def sections_for(request: HttpRequest, tools: list[Tool]) -> list[str]:
    return [
        render_to_string(template, context(request, tools), request)
        for template, context in _sections
        if tools
    ]
