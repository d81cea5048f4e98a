"""The console's theme and navigation."""

from typing import Any

UNFOLD: dict[str, Any] = {"SITE_TITLE": "Countersign", "SITE_HEADER": "Countersign"}
