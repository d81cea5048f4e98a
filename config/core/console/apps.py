from django.contrib.admin import apps


class ConsoleConfig(apps.AdminConfig):
    default_site = "config.core.console.site.ConsoleSite"
