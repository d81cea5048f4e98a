from django.urls import path

from sessions.approvals import card_views

urlpatterns = [
    path("<uuid:call_id>", card_views.approval, name="approval-page"),
    path("<uuid:call_id>/decision", card_views.decide, name="card-decide"),
    path("<uuid:call_id>/withdrawal", card_views.withdraw, name="card-withdraw"),
    path("<uuid:call_id>/outcome", card_views.record_outcome, name="card-outcome"),
]
