"""Pages of the console that belong to no table. Anyone with a role may open one."""

from collections.abc import Callable

from django.http import HttpResponse

View = Callable[..., HttpResponse]

PAGES: list[tuple[str, str, View]] = []


def console_page(route: str, name: str) -> Callable[[View], View]:
    """Its address is named `admin:NAME`."""

    def register(view: View) -> View:
        PAGES.append((route, name, view))
        return view

    return register
