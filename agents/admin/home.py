"""The home page's go-live checklist."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.checklist import dismiss_checklist, send_test_email
from agents.llm.offers import USUAL_PROVIDERS
from agents.models import Agent, LanguageModel
from config.accounts.caller import Caller
from config.accounts.models import User
from config.accounts.roles import INTEGRATORS, OPERATORS, PUBLISHERS
from config.core.console.base import page_of
from config.core.console.home import home_panel
from config.core.console.pages import console_page
from config.core.errors import Invalid, Unavailable
from config.core.models import Installation
from mcp_servers.models import Effect, McpServer, Tool


@dataclass
class Step:
    title: str
    text: str
    is_done: bool
    path: str = ""
    needs: str = ""
    """What the person lacks, if the step is not theirs to take."""
    posts: bool = False
    hint: str = ""
    variables: tuple[str, ...] = ()


def _needs(role: str, caller: Caller) -> str:
    return "" if caller.has_role(role) else _("Needs the role “%s”") % role


def _first_agent_steps(caller: Caller, *, is_live: bool) -> list[Step]:
    agent = Agent.objects.only("pk").order_by("-pk").first()
    server = McpServer.objects.first()
    return [
        Step(
            _("Add a model"),
            _("The language model that your agents think with."),
            LanguageModel.objects.exists(),
            reverse("admin:agents_languagemodel_add"),
            _needs(INTEGRATORS, caller),
            hint=_("Or start Countersign with one of these set, and the model is added for you:"),
            variables=tuple(USUAL_PROVIDERS),
        ),
        Step(
            _("Set the tools' effects") if server else _("Add an MCP server"),
            _(
                "It gives agents their tools. A REST API or a SQL database is added here too. "
                "You say which tools only read and which write."
            ),
            # An agent needs no tools, so going live without a server settles this too.
            (is_live and not server) or Tool.objects.exclude(effect=Effect.UNCLASSIFIED).exists(),
            page_of(server) if server else reverse("admin:mcp_servers_mcpserver_add"),
            _needs(INTEGRATORS, caller),
        ),
        Step(
            _("Build an agent"),
            _("Start from a template or a description, and try it in the playground."),
            agent is not None,
            reverse("admin:agents_agent_add"),
            _needs(OPERATORS, caller),
        ),
        Step(
            _("Publish it"),
            _("Review the draft and make it live. Then people can chat with it."),
            is_live,
            page_of(agent, "publish") if agent else "",
            _needs(PUBLISHERS, caller),
        ),
    ]


def _team_steps(caller: Caller, installation: Installation) -> list[Step]:
    has_mail_server = bool(settings.EMAIL_HOST)
    return [
        Step(
            _("Invite people"),
            _("Nobody signs for their own request in an approver group, so it takes two."),
            User.objects.filter(is_active=True).count() > 1,
            reverse("admin:accounts_user_add"),
            "" if caller.is_superuser else _("Needs an administrator"),
        ),
        Step(
            _("Set the public address"),
            _("Links in invitations and notices are built on it."),
            bool(settings.PUBLIC_URL),
            hint=_("Whoever runs Countersign starts it with:"),
            variables=("COUNTERSIGN_PUBLIC_URL",),
        ),
        Step(
            _("Send a test e-mail"),
            _("Approvers hear of waiting requests by e-mail. The test goes to your own address."),
            has_mail_server and installation.email_tested,
            reverse("admin:test_email") if has_mail_server else "",
            _needs(INTEGRATORS, caller),
            posts=True,
            hint=_("First, whoever runs Countersign starts it with:"),
            variables=() if has_mail_server else ("COUNTERSIGN_EMAIL_HOST",),
        ),
    ]


@home_panel("agents/home_steps.html", order=10)
def checklist(request: HttpRequest) -> dict[str, Any] | None:
    caller, installation = Caller.of(request.user), Installation.objects.get()
    is_live = Agent.objects.exclude(current_version=None).exists()
    may_dismiss = caller.has_role(INTEGRATORS)
    # Once an agent is live, what is left is not for the other roles to do.
    if settings.DEMO or installation.checklist_dismissed or (is_live and not may_dismiss):
        return None
    steps = [*_first_agent_steps(caller, is_live=is_live), *_team_steps(caller, installation)]
    if not (left := [step for step in steps if not step.is_done]):
        return None
    done = len(steps) - len(left)
    return {"steps": steps, "upcoming": left[0], "done": done, "may_dismiss": may_dismiss}


@console_page("checklist/test-email/", "test_email")
@require_POST
def try_email(request: HttpRequest) -> HttpResponse:
    try:
        address = send_test_email(actor=Caller.of(request.user))
    except (Invalid, Unavailable) as refusal:
        messages.error(request, _("The test e-mail was not sent. %s") % refusal.message)
    else:
        messages.success(request, _("The mail server took a test e-mail for %s.") % address)
    return redirect("admin:index")


@console_page("checklist/dismiss/", "dismiss_checklist")
@require_POST
def dismiss(request: HttpRequest) -> HttpResponse:
    dismiss_checklist(actor=Caller.of(request.user))
    return redirect("admin:index")
