from typing import Any

from django.contrib.auth.views import LogoutView, redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path, reverse
from django.utils.translation import gettext_lazy as _
from unfold.sites import UnfoldAdminSite

from config.core.console import ENTER_CONSOLE
from config.core.console.banners import banners
from config.core.console.home import panels_for
from config.core.console.pages import PAGES

SIGN_IN_PATH = "/accounts/login/"
PROFILE_PATH = "/accounts/profile/"


class ConsoleSite(UnfoldAdminSite):
    """Signing in and passwords belong to the accounts pages, which the chat shares."""

    index_title = _("Home")
    index_template = "admin/console/home.html"

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(ENTER_CONSOLE)

    def get_urls(self) -> list[Any]:
        pages = [path(route, self.admin_view(view), name=name) for route, name, view in PAGES]
        return [*pages, *super().get_urls()]

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        # A function, which the template calls: some pages ask for this context more than once.
        return {**super().each_context(request), "banners": lambda: banners.render(request)}

    def index(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        return super().index(request, {"panels": panels_for(request)})

    def app_index(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return redirect("admin:index")

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not request.user.is_authenticated:
            wanted = request.GET.get("next") or reverse("admin:index")
            return redirect_to_login(wanted, SIGN_IN_PATH)
        if self.has_permission(request):
            return redirect("admin:index")
        context = {**self.each_context(request), "title": _("No access to the console")}
        return TemplateResponse(request, "admin/console/no_role.html", context, status=403)

    def logout(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return LogoutView.as_view(next_page=SIGN_IN_PATH)(request)

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect(PROFILE_PATH)

    password_change_done = password_change
