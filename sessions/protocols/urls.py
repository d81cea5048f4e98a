from django.urls import path

from sessions.files import rest as files
from sessions.memory import rest as memory
from sessions.protocols import batches, rest
from sessions.protocols.a2a.consumers import A2aConsumer, CardConsumer
from sessions.protocols.agui import AguiConsumer
from sessions.protocols.openai.consumers import CompletionConsumer, ModelsConsumer
from sessions.protocols.rest_streams import RunEventsConsumer, StartRunConsumer
from sessions.tracing.rest import run_trace

urlpatterns = [
    path("agents/<slug:slug>/sessions/<path:key>/messages", rest.session_messages),
    path("agents/<slug:slug>/sessions", rest.session_list),
    path("agents/<slug:slug>/sessions/<path:key>/export.json", rest.session_as_json),
    path("agents/<slug:slug>/sessions/<path:key>/export.md", rest.session_as_markdown),
    path("agents/<slug:slug>/sessions/<path:key>", rest.session_detail),
    path("agents/<slug:slug>/memory", memory.memory),
    path("agents/<slug:slug>/memory/<int:entry_id>", memory.memory_entry),
    path("runs/<uuid:run_id>", rest.run_detail),
    path("runs/<uuid:run_id>/trace", run_trace),
    path("runs/<uuid:run_id>/cancel", rest.run_cancel),
    path("runs/<uuid:run_id>/continue", rest.run_continue),
    path("runs/<uuid:run_id>/feedback", rest.run_feedback),
    path("files", files.files),
    path("files/<uuid:file_id>", files.file_detail),
    path("files/<uuid:file_id>/content", files.file_content),
    path("calls/<uuid:call_id>/result.xlsx", files.result_workbook),
    path("approvals", rest.approval_list),
    path("approvals/<uuid:call_id>", rest.approval_detail),
    path("approvals/<uuid:call_id>/decision", rest.approval_decision),
    path("approvals/<uuid:call_id>/outcome", rest.approval_outcome),
    path("approvals/<uuid:call_id>/withdraw", rest.approval_withdraw),
    path("batches/<uuid:batch_id>", batches.batch_detail),
    path("batches/<uuid:batch_id>/rows", batches.batch_rows),
    path("batches/<uuid:batch_id>/decision", batches.batch_decision),
    path("batches/<uuid:batch_id>/resume", batches.batch_resume),
    path("batches/<uuid:batch_id>/withdraw", batches.batch_withdraw),
]

stream_routes = [
    AguiConsumer.at("api/v1/agents/<slug:slug>/agui"),
    StartRunConsumer.at("api/v1/agents/<slug:slug>/runs"),
    RunEventsConsumer.at("api/v1/runs/<uuid:run_id>/events"),
    A2aConsumer.at("api/v1/agents/<slug:slug>/a2a"),
    CardConsumer.at("api/v1/agents/<slug:slug>/a2a/.well-known/agent-card.json"),
    CompletionConsumer.at("api/v1/openai/chat/completions"),
    ModelsConsumer.at("api/v1/openai/models"),
    ModelsConsumer.at("api/v1/openai/models/<path:model>"),
]
