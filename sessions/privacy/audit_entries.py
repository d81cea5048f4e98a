"""What an erasure leaves of each kind of audit entry."""

from collections.abc import Iterable
from typing import Any

from django.db import models
from django.db.models import Q

from config.accounts.models import User
from config.core import audit
from config.core.chunks import in_chunks
from config.core.models import AuditEntry
from sessions.privacy.names import ERASED, Names

FIRST_LAYER_OF_RULES = 2
"""Below it, the gate's reason is a denial, which may quote an argument."""

_OF_A_CALL = {
    *("subject", "state", "run", "version", "batch", "row", "mode", "layer", "rule", "signers"),
    *("approvers", "no_longer_count", "groups", "approves", "decision", "accepts_duplicate"),
}
_OF_AN_ACCOUNT = {
    *("added", "removed", "cleared", "purpose", "is_active", "is_superuser", "ended", "sha256")
}
_REMARKS = {"reason", "answer", "note"}
_SENTENCES = {"subject", "explanation", "rule", "reason", "note", "name"}
_AS_THEY_WERE = {
    *("arguments", "result", "facts", "signers", "groups", "agent", "tool", "state", "mode", "slug")
}
"""What others sent, and to whom, is never rewritten: an erasure must be no way to hide it."""


class AuditEraser:
    def __init__(self, names: Names, erasure: int) -> None:
        self._names, self._erasure = names, erasure

    def drop_details(self, model: type[models.Model], ids: Iterable[object]) -> None:
        self._rewrite_about(model, ids, lambda payload: None)

    def drop_remarks(self, model: type[models.Model], ids: Iterable[object]) -> None:
        self._rewrite_about(
            model, ids, lambda payload: {k: v for k, v in payload.items() if k not in _REMARKS}
        )

    def drop_content_of_calls(self, model: type[models.Model], ids: Iterable[object]) -> None:
        """Who asked, who signed and how it ended remain."""

        def without_content(payload: dict[str, Any]) -> dict[str, Any]:
            kept = {key: value for key, value in payload.items() if key in _OF_A_CALL}
            if "rule" in kept and kept.get("layer", 0) < FIRST_LAYER_OF_RULES:
                kept["rule"] = ERASED
            return kept

        self._rewrite_about(model, ids, without_content)

    def replace_names(self, person: User) -> None:
        named = Q(actor=self._names.username)
        for identifier in self._names.identifiers:
            named |= Q(payload_text__contains=identifier)
        entries = audit.with_payload_text().filter(named)
        audit.erase(entries, self._with_pseudonym, erasure=self._erasure)
        # Last, since a second attempt finds their earlier addresses in these.
        self._rewrite_about(User, [person.pk], self._account_without_details)

    def _rewrite_about(self, model: type[models.Model], ids: Iterable[object], change: Any) -> None:
        def rewrite(entry: AuditEntry) -> tuple[str, Any]:
            return entry.actor, entry.payload and change(entry.payload)

        texts = [str(pk) for pk in ids]
        entries = AuditEntry.objects.filter(subject_type=model._meta.label_lower)
        for some in in_chunks(texts):
            audit.erase(entries.filter(subject_id__in=some), rewrite, erasure=self._erasure)

    def _account_without_details(self, payload: dict[str, Any]) -> dict[str, Any]:
        def rights_only(values: dict[str, Any]) -> dict[str, Any]:
            return {key: value for key, value in values.items() if key in _OF_AN_ACCOUNT}

        sides = {
            side: rights_only(payload[side])
            for side in ("before", "after")
            if isinstance(payload.get(side), dict)
        }
        return {"subject": self._names.pseudonym, **rights_only(payload), **sides}

    def _with_pseudonym(self, entry: AuditEntry) -> tuple[str, Any]:
        actor = self._names.pseudonym if entry.actor == self._names.username else entry.actor
        payload = self._renamed(entry.payload)
        if payload != entry.payload and entry.subject_type.startswith("axes."):
            return actor, None  # It has their IP address.
        return actor, payload

    def _renamed(self, value: Any, key: str = "") -> Any:
        if key in _AS_THEY_WERE:
            return value
        if isinstance(value, dict):
            return {name: self._renamed(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [self._renamed(each, key) for each in value]
        if isinstance(value, str) and (key in _SENTENCES or value in self._names.identifiers):
            return self._names.in_text(value)
        return value
