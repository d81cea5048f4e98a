"""Small steps between a request and a form."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.http import HttpRequest, QueryDict

from config.core.errors import Refusal

MAX_ID_DIGITS = 18


def posted(request: HttpRequest) -> QueryDict | None:
    """A form's data. Not `request.POST or None`: a form of unticked boxes posts nothing."""
    return request.POST if request.method == "POST" else None


def as_id(text: str) -> int:
    """0, which no row has, for anything but an id."""
    return int(text) if text.isdecimal() and len(text) <= MAX_ID_DIGITS else 0


@contextmanager
def refusals_on(form: forms.BaseForm) -> Iterator[None]:
    """The form comes back with what was typed, and with why it was refused."""
    try:
        yield
    except Refusal as refusal:
        for line in refusal.message.splitlines():
            form.add_error(None, line)
