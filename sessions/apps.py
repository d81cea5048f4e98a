from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class SessionsConfig(AppConfig):
    name = "sessions"
    label = "agent_sessions"  # Django's own app has taken "sessions".
    verbose_name = _("Runs")

    def ready(self) -> None:
        from sessions import replay  # noqa: F401  (adds its section to the Publish tab)
        from sessions.approvals import account_changes, notices  # noqa: F401  (connects a signal)
        from sessions.approvals.inbox import changes  # noqa: F401  (so does this)
        from sessions.batches import rows  # noqa: F401  (registers its tool)
        from sessions.engine import skill_tools  # noqa: F401  (registers its tools)
        from sessions.files import query_tool, read_tool  # noqa: F401  (they register their tools)
        from sessions.memory import prompt, tools  # noqa: F401  (a part of the prompt, and tools)
        from sessions.monitoring import rollups  # noqa: F401  (connects a signal)
        from sessions.outcomes import evidence, figures  # noqa: F401  (registers with releases)
        from sessions.privacy import tables  # noqa: F401  (says where people's data is held)
        from sessions.tracing import exporting, search  # noqa: F401  (they follow summaries)
