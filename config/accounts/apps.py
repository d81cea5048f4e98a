from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class AccountsConfig(AppConfig):
    name = "config.accounts"
    verbose_name = _("People")

    def ready(self) -> None:
        from config.accounts.roles import create_role_groups

        post_migrate.connect(create_role_groups, sender=self)
