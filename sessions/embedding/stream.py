import time
from typing import Any

from django.http import parse_cookie
from django.utils.translation import gettext as _

from agents.models import EmbeddedVisit
from config.core.database import in_database
from config.core.errors import NotFound
from sessions.chat.stream import TurnStream
from sessions.embedding.reach import runs_of
from sessions.embedding.visits import cookies_of, standing_visit, within_visit

RECHECK_SECONDS = 0.5


class EmbeddedTurnStream(TurnStream):
    """The chat's stream, for as long as the visit holds."""

    _visit: EmbeddedVisit
    _checked_at = 0.0

    def header(self, name: bytes) -> str:
        if name != b"cookie":
            return super().header(name)
        return "; ".join(f"{key}={value}" for key, value in cookies_of(self._visit).items())

    async def send_events(self, frames: bytes, *, last: bool = False) -> None:
        # An answer's words come without a reading of the turn.
        if frames and time.monotonic() - self._checked_at > RECHECK_SECONDS:
            await in_database(self._check_visit)
        await super().send_events(frames, last=last)

    def _check_visit(self) -> None:
        cookies = parse_cookie(super().header(b"cookie"))
        self._visit = standing_visit(self.route["visit_id"], cookies)
        self._checked_at = time.monotonic()

    def _read_turn(self) -> dict[str, Any]:
        self._check_visit()
        if not runs_of(self._visit).filter(pk=self.route["run_id"]).exists():
            raise NotFound(_("This is not part of this chat."))
        with within_visit(self._visit):
            return super()._read_turn()
