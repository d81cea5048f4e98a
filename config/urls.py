from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularSwaggerSplitView

from config.core.api_description import no_such_call, openapi_document
from config.core.views import jwks
from sessions.monitoring.metrics import metrics

urlpatterns = [
    path("", RedirectView.as_view(url="/chat/")),
    path("", include("sessions.privacy.urls")),
    path("admin/", admin.site.urls),
    path("accounts/", include("config.accounts.urls")),
    path("chat/", include("sessions.chat.urls")),
    path("approvals/", include("sessions.approvals.inbox.urls")),
    path("access/", include("sessions.access.urls")),
    path("embed/", include("sessions.embedding.urls")),
    path("pages/", include("sessions.pages.urls")),
    path("connections/", include("mcp_servers.oauth.urls")),
    path(".well-known/jwks.json", jwks),
    path("metrics", metrics),
    path("api/v1/", include("agents.api.urls")),
    path("api/v1/", include("agents.access.api")),
    path("api/v1/", include("agents.skills.api")),
    path("api/v1/", include("agents.pages.api")),
    path("api/v1/", include("gray_release.api")),
    path("api/v1/", include("mcp_servers.api")),
    path("api/v1/", include("mcp_servers.connectors.api")),
    path("api/v1/", include("mcp_servers.connectors.sql.api")),
    path("api/v1/", include("skills.api")),
    path("api/v1/", include("sessions.protocols.urls")),
    path("api/v1/", include("sessions.pages.api")),
    path("api/v1/", include("sessions.triggers.api")),
    path("api/v1/", include("evolution.comparing.api")),
    path("api/v1/", include("evolution.datasets.api")),
    path("api/v1/", include("evolution.evaluation.api")),
    path("api/v1/", include("evolution.diagnosis.api")),
    path("api/v1/", include("evolution.findings.api")),
    path("api/v1/", include("evolution.judging.api")),
    path("api/v1/", include("evolution.improving.api")),
    path("api/v1/", include("evolution.practices.api")),
    path("api/v1/schema", openapi_document, name="schema"),
    path("api/v1/docs", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="api-docs"),
    re_path(r"^api/", no_such_call),
    re_path(r"^v1/", no_such_call),  # Where clients of OpenAI look unless they are told.
]

handler400 = "config.serving.misdirected.bad_request"
handler500 = "config.serving.outages.server_error"
