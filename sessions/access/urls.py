from django.urls import path

from sessions.access import views

urlpatterns = [
    path("", views.own_access, name="access"),
    path("requests/<int:request_id>/withdrawal", views.withdraw, name="access-withdraw"),
    path("ask/<slug:topic>/<path:name>/", views.ask, name="access-ask"),
]
