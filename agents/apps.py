from importlib import import_module

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

_REGISTERING = (
    "tools.business_keys",
    "tools.fact_lookups",
    "reviews",
    "tools.changes",
    "uses",
    "business.bundles",
    "business.uses",
    "knowledge.bundles",
    "knowledge.uses",
    "knowledge.topology",
    "llm.budgets.showing",
    "skills.bundling",
    "skills.uses",
    "subagents.bundling",
    "subagents.uses",
)
"""Importing these adds their checks, uses, nodes and sections of a bundle to the registries."""


class AgentsConfig(AppConfig):
    name = "agents"
    verbose_name = _("Agents")

    def ready(self) -> None:
        for module in _REGISTERING:
            import_module(f"agents.{module}")
