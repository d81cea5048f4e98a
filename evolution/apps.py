from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class EvolutionConfig(AppConfig):
    name = "evolution"
    verbose_name = _("Learning")

    def ready(self) -> None:
        from evolution.practices import deciding  # noqa: F401  (registers its tips)
