"""The programs that a stdio server may be. Only the settings can add one: it runs on this host."""

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _


def command_line(name: str) -> tuple[str, ...]:
    """Empty if the settings do not list it."""
    return tuple(settings.STDIO_COMMANDS.get(name, {}).get("command", ()))


def read_variables(command: str, text: str) -> dict[str, str]:
    """`NAME=value` pairs, separated by white space, less the names that the command does not take.

    A variable such as NODE_OPTIONS can run any code, so the settings name those too.
    """
    allowed = settings.STDIO_COMMANDS.get(command, {}).get("env", ())
    pairs = (pair.partition("=") for pair in text.split())
    return {name: value for name, _sign, value in pairs if name in allowed}


def validate_command(command: str, variables: str) -> None:
    if not command_line(command):
        listed = ", ".join(settings.STDIO_COMMANDS) or _("none")
        message = _("Choose a command that COUNTERSIGN_STDIO_COMMANDS lists. It lists: %s.")
        raise ValidationError({"command": message % listed})
    pairs = variables.split()
    if len(read_variables(command, variables)) != len(pairs) or not all("=" in p for p in pairs):
        allowed = ", ".join(settings.STDIO_COMMANDS[command].get("env", ())) or _("none")
        message = _("Write NAME=value, once for each name. This command takes: %s.")
        raise ValidationError({"variables": message % allowed})
