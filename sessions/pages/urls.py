from django.urls import path

from sessions.pages import downloads, views

urlpatterns = [
    path("cards/<uuid:call_id>/<slug:name>", downloads.download_card, name="page-card-download"),
    path("<slug:slug>/forms/<slug:name>", views.form, name="page-form"),
    path("<slug:slug>/forms/<slug:name>/<slug:field>/values", views.values, name="page-values"),
    path("<slug:slug>/buttons/<slug:name>", views.button, name="page-button"),
    path("<slug:slug>/cards/<slug:name>", views.card, name="page-side-card"),
]
