"""Every request of a source: guarded, and bounded in size and time."""

import time
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from django.utils.translation import gettext as _
from yarl import URL

from config.core.errors import Invalid, Unavailable
from config.core.guard import AddressRefused, guarded_session
from config.core.outbound import (
    CONNECT_TIMEOUT_SECONDS,
    explain,
    http_session,
    proxy_for,
    run_apart,
)
from skills.limits import FETCH_SECONDS, source_limits
from skills.models import SkillSource

SILENCE_SECONDS = 60


@dataclass(frozen=True)
class Answer:
    body: bytes
    content_type: str
    url: str


@dataclass(frozen=True)
class Remote:
    url: str
    trusted: bool = False
    username: str = ""
    secret: str = field(default="", repr=False)
    deadline: float = field(default_factory=lambda: time.monotonic() + FETCH_SECONDS)

    @classmethod
    def of(cls, source: SkillSource) -> "Remote":
        return cls(source.url, source.trusted, source.username, source.secret)

    def elsewhere(self, url: str) -> "Remote":
        """For an address that the source's content names: guarded, and sent no credentials."""
        return Remote(url, deadline=self.deadline)

    @asynccontextmanager
    async def session(self) -> AsyncIterator[aiohttp.ClientSession]:
        if self.trusted:
            yield http_session()
        else:
            async with guarded_session(timeout_seconds=FETCH_SECONDS) as session:
                yield session

    def request(
        self, url: str, headers: Mapping[str, str] | None = None, body: bytes | None = None
    ) -> Answer:
        """Blocking. Basic authentication goes to the source's own origin alone."""
        sent = dict(headers or {})
        if self.secret and URL(url).origin() == URL(self.url).origin():
            login = f"{self.username or 'git'}:{self.secret}"
            sent["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"

        async def once() -> Answer:
            async with self.session() as session:
                return await self.send(session, URL(url), headers=sent, data=body)

        return run_apart(once())

    async def send(
        self, session: aiohttp.ClientSession, url: URL, *, room: int | None = None, **options: Any
    ) -> Answer:
        limits = source_limits()
        room = limits.size if room is None else room
        timeout = aiohttp.ClientTimeout(
            total=max(self.deadline - time.monotonic(), 0.001),
            sock_connect=CONNECT_TIMEOUT_SECONDS,
            sock_read=SILENCE_SECONDS,
        )
        method = "GET" if options.get("data") is None else "POST"
        proxy = proxy_for(str(url.origin())) if self.trusted else None
        try:
            async with session.request(method, url, timeout=timeout, proxy=proxy, **options) as got:
                _require_success(got.status)
                if (got.content_length or 0) > limits.size:
                    raise limits.too_large()
                body = bytearray()
                async for chunk in got.content.iter_chunked(65536):
                    body += chunk
                    if len(body) > room:
                        raise limits.too_large()
                return Answer(bytes(body), got.content_type, str(got.url) if got.history else "")
        except AddressRefused as refusal:
            raise Invalid(str(refusal)) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(_("The source could not be read: %s.") % explain(error)) from None


def _require_success(status: int) -> None:
    if status in (401, 403):
        raise Invalid(_("The source refused access (HTTP %d). Check the credentials.") % status)
    if status >= 500 or status in (408, 429):
        raise Unavailable(_("The source answered with HTTP %d.") % status)
    if status != 200:
        raise Invalid(_("The source answered with HTTP %d. Check its settings.") % status)
