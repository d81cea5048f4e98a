import json
import logging
import re
from datetime import UTC, datetime

from config.core.run_context import current_run

_LINK = re.compile(r"(/accounts/link/)[\w-]+")


def _without_links(text: str) -> str:
    """Django logs the path of a request that fails, and a sign-in link's path is a secret."""
    return _LINK.sub(r"\1…", text)


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _without_links(super().format(record))


class JsonFormatter(logging.Formatter):
    """One object on one line."""

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": _without_links(record.getMessage()),
        }
        if run := getattr(record, "run_context", current_run.get()):
            line |= {"run": run.run, "user": run.user, "agent": run.agent, "version": run.version}
            if run.trace_id:
                line["trace_id"] = run.trace_id
        if record.exc_info:
            line["exception"] = _without_links(self.formatException(record.exc_info))
        return json.dumps(line)
