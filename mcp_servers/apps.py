from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class McpServersConfig(AppConfig):
    name = "mcp_servers"
    verbose_name = _("Tools")
