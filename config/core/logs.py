import logging
import re

_LINK = re.compile(r"(/accounts/link/)[\w-]+")


class Formatter(logging.Formatter):
    """Django logs the path of a request that fails, and a sign-in link's path is a secret."""

    def format(self, record: logging.LogRecord) -> str:
        return _LINK.sub(r"\1…", super().format(record))
