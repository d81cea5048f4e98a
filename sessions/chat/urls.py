from django.urls import path

from sessions.chat import views
from sessions.chat.stream import TurnStream

# Only pages end in a slash, so no agent's slug can clash with the other addresses.
urlpatterns = [
    path("", views.home, name="chat"),
    path("conversations/more", views.more_conversations, name="chat-more"),
    path("runs/stop", views.stop, name="chat-stop"),
    path("<slug:slug>/", views.new_conversation, name="chat-new"),
    path("<slug:slug>/messages", views.send, name="chat-send"),
    path("<slug:slug>/<uuid:session_id>/", views.conversation, name="chat-conversation"),
    path("<slug:slug>/<uuid:session_id>/messages", views.send, name="chat-send"),
    path(
        "<slug:slug>/<uuid:session_id>/before/<uuid:run_id>",
        views.earlier_turns,
        name="chat-earlier",
    ),
]

stream_routes = [TurnStream.at("chat/runs/<uuid:run_id>/stream")]
