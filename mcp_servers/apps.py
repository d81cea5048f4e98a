from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class McpServersConfig(AppConfig):
    name = "mcp_servers"
    verbose_name = _("Tools")

    def ready(self) -> None:
        from mcp_servers.oauth import grants  # noqa: F401  (drops tokens when a server changes)
        from mcp_servers.python import toolkits  # noqa: F401  (guards the rows that code declares)
