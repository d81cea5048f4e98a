from collections.abc import Iterator
from contextlib import contextmanager

from django.utils.translation import gettext as _

from config.core.errors import Problems, Refusal


class Failures(list[str]):
    """One line for each, which names what failed and why."""

    def add(self, subject: str, cause: object) -> None:
        self.append(f"{subject}: {cause}")

    @contextmanager
    def of(self, subject: str) -> Iterator[None]:
        """Note a refusal, and go on after the block."""
        try:
            yield
        except Refusal as refusal:
            for cause in refusal.problems if isinstance(refusal, Problems) else [refusal.detail]:
                self.add(subject, cause)


def agent_called(slug: object, package: str | None = None) -> str:
    return _called(_("Agent"), slug, package)


def toolkit_called(name: object, package: str) -> str:
    return _called(_("Toolkit"), name, package)


def tool_called(key: str, package: str) -> str:
    return _called(_("Tool"), key, package)


def middleware_called(name: object, package: str) -> str:
    return _called(_("Middleware"), name, package)


def _called(kind: str, name: object, package: str | None) -> str:
    return f"{kind} “{name}” ({package})" if package else f"{kind} “{name}”"
