from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class CoreConfig(AppConfig):
    name = "config.core"
    verbose_name = _("Record")

    def ready(self) -> None:
        from config.core import edits, setup  # noqa: F401  (edits connects signals)

        post_migrate.connect(setup.create_first_rows, sender=self)
