"""Where in a bundle a value was written, so that a message can point at it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from django.utils.translation import gettext as _

from config.core.errors import about

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class Place:
    """`place / "model" / "name"` is that key of the same file."""

    file: str
    lines: Mapping[KeyPath, int] = field(default_factory=dict, repr=False)
    path: KeyPath = ()

    def __truediv__(self, step: str | int) -> "Place":
        return replace(self, path=(*self.path, step))

    def on_line(self, line: int) -> "Place":
        return replace(self, lines={self.path: line})

    @property
    def line(self) -> int | None:
        """A key that is missing has the line of what should hold it."""
        paths = (self.path[:length] for length in range(len(self.path), -1, -1))
        return next((self.lines[path] for path in paths if path in self.lines), None)

    @property
    def key(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in self.path)
        return "".join(steps).removeprefix(".")

    def says(self, message: object) -> str:
        line = _("line %d") % self.line if self.line else ""
        where = ", ".join(filter(None, [self.file, line, self.key]))
        return about(where, message)
