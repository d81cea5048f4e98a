from typing import Any

from django.core.paginator import Paginator
from django.forms import BaseInlineFormSet

ROWS_PER_PAGE = 100
"""Keeps a form below Django's limit of 1,000 fields in a request."""


class PagedFormSet(BaseInlineFormSet):
    """A row's existing children, a page at a time. Bind it inside a transaction: it locks them."""

    def __init__(self, *args: Any, page_number: str | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        rows = self.get_queryset()
        self.page = Paginator(rows, ROWS_PER_PAGE).get_page(page_number)
        # A form that comes back names its rows, which may be on another page by now.
        locked = rows.select_for_update(no_key=True, of=["self"])
        self._queryset = locked if self.is_bound else self.page.object_list
