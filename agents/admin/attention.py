"""What the catalogue and releases put under "Needs attention"."""

from collections.abc import Iterator

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.health import Checkup
from agents.models import LanguageModel, ReviewRequest
from agents.reviews import may_review
from config.accounts.caller import Caller
from config.core.console.attention import Concern, needs_attention
from config.core.console.base import page_of
from config.core.models import Notice
from mcp_servers.models import McpServer, Tool


@needs_attention(order=30)
def reviews(request: HttpRequest) -> Iterator[Concern]:
    caller = Caller.of(request.user)
    pending = ReviewRequest.objects.filter(state=ReviewRequest.State.PENDING).defer("content")
    for review in pending.select_related("agent", "tool__server", "requested_by").order_by("pk"):
        if may_review(review, caller):
            text = _("%(person)s asks for your review") % {"person": review.requested_by}
            yield Concern(text, page_of(review), icon="rate_review", detail=str(review))


@needs_attention(order=40)
def failing_connections(request: HttpRequest) -> Iterator[Concern]:
    """Every role may open models and servers."""
    checkup = Checkup()
    for model in LanguageModel.objects.all():
        if error := checkup.of_model(model).error:
            text = _("The model “%s” is failing") % model
            yield Concern(text, page_of(model), icon="neurology", tone="bad", detail=error)
    for server in McpServer.objects.all():
        if error := checkup.of_server(server).error:
            text = _("The server “%s” is failing") % server
            yield Concern(text, page_of(server), icon="dns", tone="bad", detail=error)


@needs_attention(order=50)
def changed_tools(request: HttpRequest) -> Iterator[Concern]:
    detail = _("Its calls are denied until an integrator accepts the change.")
    changed = Tool.objects.filter(changed_definition__isnull=False, listed=True, enabled=True)
    for tool in changed.select_related("server").only("name", "server__name"):
        yield Concern(
            _("%s has changed on its server") % tool, page_of(tool), "build", detail=detail
        )


@needs_attention(order=60)
def failed_notices(request: HttpRequest) -> Iterator[Concern]:
    failed = Notice.objects.filter(state=Notice.State.FAILED)
    if request.user.has_perm("core.view_notice") and (count := failed.count()):
        text = ngettext("%d notice was not delivered", "%d notices were not delivered", count)
        path = reverse("admin:core_notice_changelist", query={"state__exact": Notice.State.FAILED})
        detail = _("Someone may not know that an approval is waiting.")
        yield Concern(text % count, path, icon="outgoing_mail", detail=detail)
