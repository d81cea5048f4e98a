from config.core.consumers import StreamConsumer
from config.core.database import in_database
from config.core.installation import read_live_stamp


class HealthConsumer(StreamConsumer):
    """GET /healthz. Outside Django, so that a load balancer needs no allowed host name."""

    method = "GET"

    async def handle(self, body: bytes) -> None:
        await in_database(read_live_stamp)
        await self.send_json({"status": "ok"})
