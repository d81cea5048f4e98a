"""What a load balancer asks. Outside Django, so that it needs no allowed host name."""

import asyncio
from typing import Any

from config.core.consumers import StreamConsumer
from config.core.database import in_database
from config.core.errors import Unavailable
from config.core.installation import read_live_stamp

DATABASE_SECONDS = 3

vital_tasks: list[asyncio.Task[Any]] = []
"""A process that has lost one of these needs a restart."""
leaving = asyncio.Event()


class LivenessConsumer(StreamConsumer):
    """It asks no other service, whose outage a restart of this process would not mend."""

    method = "GET"

    async def handle(self, body: bytes) -> None:
        if any(task.done() for task in vital_tasks) and not leaving.is_set():
            raise Unavailable("A background task has died. Restart this process.")
        await self.check_more()
        await self.send_json({"status": "ok"})

    async def check_more(self) -> None:
        pass


class HealthConsumer(LivenessConsumer):
    """Readiness. Redis is no part of it: runs and approvals go on without."""

    async def check_more(self) -> None:
        if leaving.is_set():
            raise Unavailable("This process is stopping.")
        try:
            await asyncio.wait_for(in_database(read_live_stamp), DATABASE_SECONDS)
        except TimeoutError:
            raise Unavailable("The database does not answer in time.") from None


health_routes = [
    HealthConsumer.at("healthz"),
    HealthConsumer.at("readyz"),
    LivenessConsumer.at("livez"),
]
