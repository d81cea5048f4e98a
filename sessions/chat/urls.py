from django.urls import path

from sessions.chat import (
    file_views,
    list_views,
    memory_views,
    page_views,
    passages,
    run_views,
    views,
)
from sessions.chat.stream import TurnStream

# Only pages end in a slash, so no agent's slug can clash with the other addresses.
urlpatterns = [
    path("", views.home, name="chat"),
    path("conversations/more", list_views.conversations, name="chat-more"),
    path("runs/stop", views.stop, name="chat-stop"),
    path("runs/<uuid:run_id>/continue", run_views.go_on, name="chat-continue"),
    path("runs/<uuid:run_id>/feedback", run_views.feedback, name="chat-feedback"),
    path(
        "runs/<uuid:run_id>/answers/<int:block_id>/tables/<int:number>",
        page_views.table,
        name="chat-table",
    ),
    path("runs/<uuid:run_id>/regenerate", run_views.regenerate, name="chat-regenerate"),
    path("runs/<uuid:run_id>/edit", run_views.edit, name="chat-edit"),
    path("runs/<uuid:run_id>/replaced", run_views.replaced, name="chat-replaced"),
    path("files/upload", file_views.upload, name="chat-upload"),
    path("files/samples/<slug:slug>", file_views.sample, name="chat-sample"),
    path("files/<uuid:file_id>", file_views.content, name="chat-file"),
    path("files/<uuid:file_id>/remove", file_views.remove, name="chat-remove-file"),
    path("results/<uuid:call_id>", file_views.result, name="chat-result"),
    path("passages/<int:revision_id>/<int:position>", passages.passage, name="chat-passage"),
    path("<slug:slug>/", views.new_conversation, name="chat-new"),
    path("<slug:slug>/messages", views.send, name="chat-send"),
    path("<slug:slug>/memory/", memory_views.memory, name="chat-memory"),
    path("<slug:slug>/memory/on", memory_views.switch, {"enabled": True}, name="chat-memory-on"),
    path("<slug:slug>/memory/off", memory_views.switch, {"enabled": False}, name="chat-memory-off"),
    path("<slug:slug>/memory/forget", memory_views.forget, name="chat-memory-forget"),
    path("<slug:slug>/memory/<int:entry_id>", memory_views.correct, name="chat-memory-correct"),
    path(
        "<slug:slug>/memory/<int:entry_id>/forget", memory_views.forget, name="chat-memory-forget"
    ),
    path("<slug:slug>/<uuid:session_id>/last", page_views.last_turn, name="chat-last-turn"),
    path("<slug:slug>/<uuid:session_id>/change", list_views.change, name="chat-change"),
    path("<slug:slug>/<uuid:session_id>/export.md", list_views.export, {"ending": "md"}),
    path("<slug:slug>/<uuid:session_id>/export.json", list_views.export, {"ending": "json"}),
    path("<slug:slug>/<uuid:session_id>/delete", list_views.delete, name="chat-delete"),
    path("<slug:slug>/<uuid:session_id>/", views.conversation, name="chat-conversation"),
    path("<slug:slug>/<uuid:session_id>/messages", views.send, name="chat-send"),
    path(
        "<slug:slug>/<uuid:session_id>/before/<uuid:run_id>",
        views.earlier_turns,
        name="chat-earlier",
    ),
]

stream_routes = [TurnStream.at("chat/runs/<uuid:run_id>/stream")]
