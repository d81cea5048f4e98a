"""Picking a share of runs or conversations without storing which."""

import hashlib
import uuid


def is_in_share(key: uuid.UUID, percent: int, *, purpose: str) -> bool:
    """The same answer each time. Shares for different purposes are independent."""
    digest = hashlib.sha256(f"{purpose}:{key}".encode()).digest()
    return int.from_bytes(digest[:8]) % 100 < percent
