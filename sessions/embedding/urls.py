from django.urls import path

from sessions.embedding import views
from sessions.embedding.stream import EmbeddedTurnStream

# The pages below visits/ID/ are the ordinary ones: see middleware.py.
urlpatterns = [
    path("agents/<slug:slug>/", views.frame, name="embed-frame"),
    path("agents/<slug:slug>/sign-in", views.sign_in, name="embed-sign-in"),
    path("agents/<slug:slug>/sign-out", views.sign_out, name="embed-sign-out"),
]

stream_routes = [
    EmbeddedTurnStream.at("embed/visits/<uuid:visit_id>/chat/runs/<uuid:run_id>/stream")
]
