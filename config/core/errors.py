"""Refusals that every interface shows the same way: a status, a sentence and maybe a field."""


class Refusal(Exception):
    status = 400
    code = "invalid"

    def __init__(
        self, message: str, *, field: str | None = None, retry_after_seconds: int | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.field = field
        self.retry_after_seconds = retry_after_seconds

    @property
    def headers(self) -> dict[str, str]:
        if self.retry_after_seconds is None:
            return {}
        return {"Retry-After": str(self.retry_after_seconds)}

    @property
    def detail(self) -> str:
        """The message, after the field that it is about."""
        return f"{self.field}: {self.message}" if self.field else self.message

    def as_json(self) -> dict[str, str]:
        body = {"code": self.code, "detail": self.detail}
        return body | {"field": self.field} if self.field else body


class Invalid(Refusal):
    pass


class Problems(Invalid):
    """Everything that is wrong, so that it can all be mended in one go."""

    def __init__(self, problems: list[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class NotAuthenticated(Refusal):
    status = 401
    code = "not_authenticated"


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class NotFound(Refusal):
    status = 404
    code = "not_found"


class MethodNotAllowed(Refusal):
    status = 405
    code = "method_not_allowed"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class TooLarge(Refusal):
    status = 413
    code = "too_large"


class TooManyRequests(Refusal):
    status = 429
    code = "too_many_requests"


class Unavailable(Refusal):
    status = 503
    code = "unavailable"


def about(where: str, message: object) -> str:
    """Names come from outside, and a terminal would obey their control characters."""
    return "".join(char if char.isprintable() else "?" for char in f"{where}: {message}")
