from django.urls import path

from mcp_servers.oauth import views

urlpatterns = [
    path("<slug:name>/", views.connect, name="connect"),
    path("<slug:name>/callback/<slug:issuer>/", views.callback, name="connect-callback"),
    path("<slug:name>/disconnect/", views.disconnect, name="disconnect"),
]
