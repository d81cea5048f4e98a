"""The SDK's OAuth store, in the database: encrypted, and shared by all processes."""

import hashlib
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from mcp.client.oauth import StoredTokens, StoreKey

from config.core.database import in_database
from mcp_servers.calls import Endpoint
from mcp_servers.models import OAuthRecord


class DatabaseStore:
    """Opens only the records of one user, for one address and client."""

    def __init__(self, endpoint: Endpoint, user_id: int | None) -> None:
        self._owner: dict[str, Any] = {
            "server_name": endpoint.name,
            "setup": endpoint.oauth_setup,
            "user_id": user_id,
        }

    async def get(self, key: StoreKey, /) -> str | None:
        return await in_database(self._read, key)

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        return await in_database(self._swap, key, expected, value, ttl)

    def _id(self, key: StoreKey) -> str:
        name = f"{self._owner['setup']}/{self._owner['user_id']}/{key}"
        return hashlib.sha256(name.encode()).hexdigest()

    def _row(self, key: StoreKey) -> QuerySet[OAuthRecord]:
        return OAuthRecord.objects.filter(pk=self._id(key)).exclude(expires_at__lte=timezone.now())

    def _read(self, key: StoreKey) -> str | None:
        return self._row(key).values_list("value", flat=True).first()

    def _swap(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        now = timezone.now()
        columns = {"value": value, "expires_at": now + timedelta(seconds=ttl) if ttl else None}
        if value and key.kind == OAuthRecord.GRANT:
            columns |= _standing(value)
        if expected is None:
            OAuthRecord.objects.filter(expires_at__lte=now).delete()
            columns |= {**self._owner, "kind": key.kind}
            return OAuthRecord.objects.get_or_create(pk=self._id(key), defaults=columns)[1]
        with transaction.atomic():
            # Compared here, under the row's lock: the database sees only ciphertext.
            row = self._row(key)
            if row.select_for_update().values_list("value", flat=True).first() != expected:
                return False
            return bool(row.update(**columns) if value else row.delete()[0])


def _standing(value: str) -> dict[str, Any]:
    stored = StoredTokens.model_validate_json(value)
    tokens, until = stored.tokens, None
    if tokens and tokens.expires_at and not tokens.refresh_token:
        until = datetime.fromtimestamp(min(tokens.expires_at, 2**33), UTC)
    return {"is_usable": stored.status.state == "authorized", "usable_until": until}
