from typing import Any

from cryptography.fernet import InvalidToken
from django.core.exceptions import ImproperlyConfigured
from django.db import models

from config.core import exact_json
from config.core.encryption import cipher, encryption_keys


def without_nul(text: str) -> str:
    """PostgreSQL cannot store NUL, so it becomes the replacement character."""
    return text.replace("\0", "\ufffd")


class OutsideTextField(models.TextField):
    """Text from a user, a model or a tool, which may hold any character."""

    def get_prep_value(self, value: Any) -> Any:
        return without_nul(value) if isinstance(value, str) else value


class ExactJSONField(models.Field):
    """JSON kept as text. Unlike JSONField, it keeps digits, key order and NUL as they came."""

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else exact_json.dumps(value)

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else exact_json.loads(value)


class WrongEncryptionKey(ImproperlyConfigured):
    pass


class SecretField(models.TextField):
    """Encrypted in the database, and left out of history and the audit log."""

    @property
    def _purpose(self) -> str:
        # Sealed in with the value, so that a secret copied to another column does not open.
        return f"{self.model._meta.label_lower}.{self.name}:"

    def get_prep_value(self, value: Any) -> str:
        if not value:
            return ""
        return cipher(*encryption_keys()).encrypt((self._purpose + value).encode()).decode()

    def from_db_value(self, value: str | None, *_: object) -> str:
        if not value:
            return ""
        try:
            opened = cipher(*encryption_keys()).decrypt(value).decode()
        except InvalidToken:
            opened = ""
        if not opened.startswith(self._purpose):
            raise WrongEncryptionKey(
                "The database's secrets were encrypted with another key. Use the keys.json of "
                "the home that made this database, or set COUNTERSIGN_ENCRYPTION_KEYS."
            )
        return opened.removeprefix(self._purpose)
