from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class EvolutionConfig(AppConfig):
    name = "evolution"
    verbose_name = _("Learning")

    def ready(self) -> None:
        from evolution.datasets import bundling  # noqa: F401  (registers its section)
        from evolution.diagnosis import online  # noqa: F401  (follows runs)
        from evolution.evaluation import running  # noqa: F401  (follows publishing)
        from evolution.findings import collecting  # noqa: F401  (follows runs)
        from evolution.practices import deciding  # noqa: F401  (registers its tips)
