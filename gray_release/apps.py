from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class GrayReleaseConfig(AppConfig):
    name = "gray_release"
    verbose_name = _("Releases")

    def ready(self) -> None:
        from gray_release import releases  # noqa: F401  (follows publishing)
