from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class EvolutionConfig(AppConfig):
    name = "evolution"
    verbose_name = _("Learning")

    def ready(self) -> None:
        from evolution import personal_data  # noqa: F401  (says where people's data is held)
        from evolution.comparing import guard  # noqa: F401  (registers its check)
        from evolution.datasets import bundling  # noqa: F401  (registers its section)
        from evolution.diagnosis import online  # noqa: F401  (follows runs)
        from evolution.evaluation import running  # noqa: F401  (follows publishing)
        from evolution.findings import collecting  # noqa: F401  (follows runs)
        from evolution.improving import proposals  # noqa: F401  (follows deletions)
        from evolution.practices import deciding  # noqa: F401  (registers its tips)
