from django.urls import path

from sessions.approvals.inbox import batch_views, card_views, list_views
from sessions.approvals.inbox.changes import ChangeStream

urlpatterns = [
    path("", list_views.inbox, name="inbox"),
    path("count", list_views.count, name="inbox-count"),
    path("<uuid:call_id>/", card_views.approval, name="approval-page"),
    path("<uuid:call_id>/decision", card_views.decide, name="card-decide"),
    path("<uuid:call_id>/withdrawal", card_views.withdraw, name="card-withdraw"),
    path("<uuid:call_id>/outcome", card_views.outcome, name="card-outcome"),
    path("batch/<slug:turn>/", batch_views.batch, name="batch-page"),
    path("batch/<slug:turn>/card", batch_views.glance, name="batch-card"),
    path("batch/<slug:turn>/xlsx", batch_views.export, {"extension": "xlsx"}, name="batch-xlsx"),
    path("batch/<slug:turn>/csv", batch_views.export, {"extension": "csv"}, name="batch-csv"),
    path("batch/<slug:turn>/resumption", batch_views.resume, name="batch-resume"),
    path("batch/<slug:turn>/withdrawal", batch_views.withdraw_rest, name="batch-withdraw"),
    path("batch/<slug:turn>/selection", batch_views.selection, name="batch-selection"),
    path("batch/<slug:turn>/confirmation", batch_views.confirmation, name="batch-confirmation"),
    path("batch/<slug:turn>/decisions", batch_views.act, name="batch-act"),
]

stream_routes = [ChangeStream.at("approvals/changes")]
