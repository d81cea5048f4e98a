"""Which language a person reads: the one they chose, or else their browser's."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone, translation

from config.accounts.models import User
from config.core.middleware import View

ONE_YEAR = 365 * 24 * 3600


def language_of(request: HttpRequest) -> str:
    return getattr(request.user, "language", "") or translation.get_language_from_request(request)


def personal_language(get_response: View) -> View:
    """After Django's LocaleMiddleware, which knows only the browser and its cookie."""

    def middleware(request: HttpRequest) -> HttpResponse:
        # Programs compare what the API answers, and some send a language unasked.
        is_api = request.path_info.startswith("/api/")
        request.LANGUAGE_CODE = settings.LANGUAGE_CODE if is_api else language_of(request)
        translation.activate(request.LANGUAGE_CODE)
        return get_response(request)

    return middleware


def remember_in_browser(response: HttpResponse, language: str) -> None:
    """For the pages that are seen while signed out. With no language, the browser decides again."""
    response.set_cookie(
        settings.LANGUAGE_COOKIE_NAME,
        language,
        max_age=ONE_YEAR if language else 0,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


@contextmanager
def writing_to(person: User) -> Iterator[None]:
    """In their language and time zone, not in those of whoever caused the message."""
    with (
        translation.override(person.language or settings.LANGUAGE_CODE),
        timezone.override(person.time_zone or None),
    ):
        yield
