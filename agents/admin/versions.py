"""The Versions tab, one version's page, and rolling back."""

from collections.abc import Iterator

from django.contrib import messages
from django.contrib.auth.models import Group
from django.core.paginator import Paginator
from django.db.models import TextField
from django.db.models.functions import Cast
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.review import snapshot_context
from agents.models import Agent, AgentVersion
from agents.publishing import roll_back_agent
from config.accounts.caller import Caller
from config.accounts.roles import PUBLISHERS
from config.core import exact_json
from config.core.console.base import page_of
from config.core.console.uses import finds_uses_of


@agent_page("versions", "versions", tab=_("Versions"), order=90)
def versions(request: HttpRequest, agent: Agent) -> HttpResponse:
    context = {
        "title": _("Versions"),
        "page": Paginator(agent.versions.defer("content"), 50).get_page(request.GET.get("page")),
        "can_publish": Caller.of(request.user).has_role(PUBLISHERS),
    }
    return render_agent_page(request, agent, "agents/versions.html", context)


@agent_page("versions/<int:number>", "version")
def one_version(request: HttpRequest, agent: Agent, number: int) -> HttpResponse:
    version = get_object_or_404(agent.versions, number=number)
    context = {**snapshot_context(version.snapshot), "title": _("Version %d") % number}
    return render_agent_page(request, agent, "agents/version.html", {**context, "version": version})


@agent_page("versions/<int:number>/roll-back", "roll_back")
@require_POST
def roll_back(request: HttpRequest, agent: Agent, number: int) -> HttpResponse:
    get_object_or_404(agent.versions, number=number)
    roll_back_agent(agent.pk, number, actor=Caller.of(request.user))
    messages.success(request, _("Version %d is live again. The draft is as it was.") % number)
    return redirect(page_of(agent, "versions"))


@finds_uses_of(Group)
def versions_that_need(group: Group) -> Iterator[str]:
    """A version names its approver groups, and a rollback needs them to exist."""
    as_text = AgentVersion.objects.annotate(text=Cast("content", TextField()))
    mentioning = as_text.filter(text__contains=exact_json.dumps(group.name))
    for version in mentioning.select_related("agent"):
        snapshot = version.snapshot
        sign_offs = (*(pin.approval for pin in snapshot.tools), *snapshot.approval_rules)
        if any(each and group.name in (each.approvers, each.escalate_to) for each in sign_offs):
            yield _("Version: %s") % version
