"""The console's theme and navigation."""

from typing import Any

from django.templatetags.static import static
from django.urls import reverse_lazy
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy


def _table(title: Any, icon: str, label: str) -> dict[str, Any]:
    """A link to a model's list, for those who may see it."""
    app, model = label.split(".")
    return {
        "title": title,
        "icon": icon,
        "link": reverse_lazy(f"admin:{app}_{model}_changelist"),
        "permission": lambda request: request.user.has_perm(f"{app}.view_{model}"),
    }


_NAVIGATION = [
    {
        "items": [
            {"title": _("Home"), "icon": "home", "link": reverse_lazy("admin:index")},
            {"title": _("Chat"), "icon": "forum", "link": "/chat/"},
        ],
    },
    {
        "title": _("Build and release"),
        "items": [
            _table(_("Agents"), "smart_toy", "agents.agent"),
            _table(_("Skills"), "school", "skills.skill"),
            _table(_("Knowledge bases"), "menu_book", "agents.knowledgebase"),
            _table(_("Business objects"), "category", "agents.objectkind"),
            _table(_("Review requests"), "rate_review", "agents.reviewrequest"),
            {
                "title": _("Import an agent"),
                "icon": "upload_file",
                "link": reverse_lazy("admin:agents_agent_import"),
                "permission": lambda request: request.user.has_perm("agents.add_agent"),
            },
        ],
    },
    {
        "title": _("Watch over"),
        "items": [
            # The theme would mark it on every page with /approvals/ anywhere in its address.
            {"title": _("Approval inbox"), "icon": "inbox", "link": "/approvals/", "active": False},
            {
                "title": _("Dashboard"),
                "icon": "monitoring",
                "link": reverse_lazy("admin:dashboard"),
            },
            _table(_("Alerts"), "notifications_active", "agents.alert"),
            _table(_("Budgets"), "savings", "agents.budget"),
            _table(_("Runs"), "timeline", "agent_sessions.runsummary"),
            {"title": _("Topology"), "icon": "hub", "link": reverse_lazy("admin:topology")},
            _table(_("Stop switches"), "front_hand", "agents.stopswitch"),
        ],
    },
    {
        "title": _("Connect"),
        "items": [
            _table(_("Models"), "neurology", "agents.languagemodel"),
            _table(_("MCP servers"), "dns", "mcp_servers.mcpserver"),
            _table(_("Tools"), "build", "mcp_servers.tool"),
            _table(_("Skill sources"), "folder_copy", "skills.skillsource"),
            _table(_("Catalogue rules"), "gavel", "agents.cataloguerule"),
            _table(_("Alert webhooks"), "webhook", "agents.webhook"),
            _table(_("Signing keys"), "vpn_key", "core.signingkey"),
            {"title": _("API reference"), "icon": "code", "link": reverse_lazy("api-docs")},
        ],
    },
    {
        "title": _("Give access"),
        "items": [
            {"title": _("Who can do what"), "icon": "policy", "link": reverse_lazy("admin:access")},
            _table(_("Access requests"), "lock_open", "agents.accessrequest"),
            _table(_("Restricted tools"), "shield_lock", "agents.toolrestriction"),
            _table(_("People"), "person", "accounts.user"),
            _table(_("Service accounts"), "precision_manufacturing", "accounts.serviceaccount"),
            _table(_("Groups"), "group", "auth.group"),
            _table(_("API tokens"), "key", "accounts.apitoken"),
            _table(_("Embedding hosts"), "picture_in_picture", "agents.embeddinghost"),
            _table(_("Company accounts"), "badge", "accounts.companyaccount"),
            _table(_("Two-step sign-in"), "phonelink_lock", "accounts.secondfactor"),
            _table(_("Failed sign-ins"), "lock", "axes.accessattempt"),
        ],
    },
    {
        "title": pgettext_lazy("section of the console", "Check"),
        "items": [
            _table(_("Register"), "fact_check", "agent_sessions.write"),
            _table(_("Audit log"), "receipt_long", "core.auditentry"),
            _table(_("Failed runs"), "replay", "agent_sessions.failedrun"),
            _table(_("Compactions"), "compress", "agent_sessions.compacttask"),
            _table(_("Notices"), "outgoing_mail", "core.notice"),
        ],
    },
]

_INK_BLUE = {
    "50": "#f0f5fb",
    "100": "#dde9f6",
    "200": "#c0d6ee",
    "300": "#97bbe1",
    "400": "#74a5d8",
    "500": "#5590cc",
    "600": "#255c99",
    "700": "#1e4a7c",
    "800": "#1b3d64",
    "900": "#193351",
    "950": "#102035",
}

UNFOLD: dict[str, Any] = {
    "SITE_TITLE": "Countersign",
    "SITE_HEADER": "Countersign",
    "SITE_SUBHEADER": _("Console"),
    "SITE_ICON": lambda request: static("core/favicon.svg"),
    "SITE_FAVICONS": [{"rel": "icon", "href": lambda request: static("core/favicon.svg")}],
    "SITE_URL": None,
    "SHOW_LANGUAGES": True,
    "BORDER_RADIUS": "5px",
    "COLORS": {"primary": _INK_BLUE},
    "STYLES": [
        lambda request: static("console/console.css"),
        lambda request: static("console/home.css"),
        lambda request: static("console/oversight.css"),
        lambda request: static("console/changes.css"),
        lambda request: static("console/releases.css"),
        lambda request: static("console/charts.css"),
    ],
    "SCRIPTS": [
        lambda request: static("core/early_input.js"),
        lambda request: static("core/signing_out.js"),
        lambda request: static("console/console.js"),
    ],
    "ACCOUNT": {"navigation": [{"title": _("Your profile"), "link": "/accounts/profile/"}]},
    "SIDEBAR": {"navigation": _NAVIGATION},
}
