from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class AgentsConfig(AppConfig):
    name = "agents"
    verbose_name = _("Agents")

    def ready(self) -> None:
        # They register with the packages below.
        from agents import business_keys, fact_lookups, reviews, tool_changes, uses  # noqa: F401
        from agents.business import bundles as business_bundles  # noqa: F401
        from agents.business import uses as business_uses  # noqa: F401
        from agents.knowledge import bundles  # noqa: F401
        from agents.knowledge import uses as knowledge_uses  # noqa: F401
        from agents.llm.budgets import showing  # noqa: F401
        from agents.skills import bundling  # noqa: F401
        from agents.skills import uses as skill_uses  # noqa: F401
        from agents.subagents import bundling as subagent_bundling  # noqa: F401
        from agents.subagents import uses as subagent_uses  # noqa: F401
