from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.accounts.signing_keys import rotate_signing_key
from config.core.console.base import ReadOnlyAdmin, render_page
from config.core.identity import key_terms
from config.core.models import SigningKey


@admin.register(SigningKey)
class SigningKeyAdmin(ReadOnlyAdmin):
    def get_urls(self) -> list[Any]:
        # No page for a single key, which would show its fields.
        return [
            self.page_url("", "changelist", self.keys),
            self.page_url("rotate/", "rotate", require_POST(self.rotate)),
        ]

    def keys(self, request: HttpRequest) -> HttpResponse:
        terms = [term for term in reversed(key_terms()) if not term.is_over]
        context = {"opts": self.opts, "title": _("Signing keys"), "terms": terms}
        context["may_rotate"] = Caller.of(request.user).has_role(INTEGRATORS)
        return render_page(request, "admin/console/signing_keys.html", context)

    def rotate(self, request: HttpRequest) -> HttpResponse:
        actor, at_once = Caller.of(request.user), "at_once" in request.POST
        if not actor.has_role(INTEGRATORS):
            raise PermissionDenied
        rotate_signing_key(actor=actor, at_once=at_once)
        if at_once:
            messages.success(request, _("A new key signs, and all others are withdrawn."))
        else:
            messages.success(request, _("A new key is published. It signs in six minutes."))
        return redirect("admin:core_signingkey_changelist")
