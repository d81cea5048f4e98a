from django.utils.translation import gettext_lazy as _

from sessions.models.call import ToolCall


class Write(ToolCall):
    """Gives the register a name and a permission of its own in the console."""

    class Meta:
        proxy = True
        default_permissions = ["view"]
        verbose_name = _("write")
        verbose_name_plural = _("register")
