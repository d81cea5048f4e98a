"""A2A's methods, for one request. A task is a run, and a context is a session."""

import logging
import uuid
from collections.abc import AsyncGenerator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, NoReturn

from a2a import types
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers.request_handler import RequestHandler
from a2a.utils import errors
from a2a.utils.constants import TERMINAL_TASK_STATES
from a2a.utils.task import apply_history_length, validate_history_length
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.live import LiveAgent
from config.accounts.caller import Caller, OutOfScope
from config.accounts.models import Scope
from config.core.consumers import database_unavailable
from config.core.database import DatabaseDown, in_database
from config.core.errors import Conflict, Forbidden, Invalid, NotFound, Refusal, Unavailable
from sessions.engine.ending import cancel_run
from sessions.engine.events import RunState
from sessions.engine.following import Follower
from sessions.engine.overrides import read_overrides
from sessions.engine.starting import Started
from sessions.models import Run
from sessions.protocols.a2a import messages
from sessions.protocols.a2a.reading import Seen, list_tasks, own_task, read_tasks
from sessions.protocols.a2a.tasks import Translator, Update
from sessions.protocols.addresses import origin_of
from sessions.protocols.answering import answerable_calls, apply_answer
from sessions.protocols.beginning import Unread, read_and_start, start_unless_unread
from sessions.protocols.streaming import RunConsumer, room_for_a_run, until_it_stops

logger = logging.getLogger(__name__)

WORKING = types.TaskState.TASK_STATE_WORKING


class Handler(RequestHandler):
    def __init__(
        self,
        consumer: RunConsumer,
        until_answered: ExitStack,
        agent: LiveAgent,
        caller: Caller,
        stamp: uuid.UUID,
    ) -> None:
        self._consumer, self._until_answered = consumer, until_answered
        self._agent, self._caller, self._stamp = agent, caller, stamp
        self._origin = origin_of(consumer)
        self.started: Started | None = None
        """The run that the request is about."""
        self.turned_away: Refusal | None = None
        """A refusal that needs its HTTP status: the SDK answers everything with 200."""

    async def on_message_send(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> types.Task:
        with self._as_json_rpc():
            seen = await self._accept(params)
            follower, task = self._follow(seen), seen.task
            if task.status.state == WORKING and not params.configuration.return_immediately:
                await until_it_stops(follower)
                task = (await in_database(self._read, task.id)).task
            return apply_history_length(task, params.configuration)

    async def on_message_send_stream(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[types.Task | Update, None]:
        with self._as_json_rpc():
            seen = await self._accept(params)
            follower = self._follow(seen)
            yield apply_history_length(seen.task, params.configuration)
            if seen.task.status.state == WORKING:
                async for update in self._updates(seen.task, follower, through_waits=False):
                    yield update

    async def on_subscribe_to_task(
        self, params: types.SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[types.Task | Update, None]:
        with self._as_json_rpc():
            seen = await in_database(self._read, params.id)
            if seen.task.status.state in TERMINAL_TASK_STATES:
                raise errors.UnsupportedOperationError(_("This task has ended. Get it instead."))
            follower = self._follow(seen)
            yield seen.task
            async for update in self._updates(seen.task, follower, through_waits=True):
                yield update

    async def on_get_task(
        self, params: types.GetTaskRequest, context: ServerCallContext
    ) -> types.Task:
        with self._as_json_rpc():
            validate_history_length(params)
            return apply_history_length((await in_database(self._read, params.id)).task, params)

    async def on_list_tasks(
        self, params: types.ListTasksRequest, context: ServerCallContext
    ) -> types.ListTasksResponse:
        with self._as_json_rpc():
            validate_history_length(params)
            return await in_database(list_tasks, params, self._agent.id, self._caller, self._origin)

    async def on_cancel_task(
        self, params: types.CancelTaskRequest, context: ServerCallContext
    ) -> types.Task:
        with self._as_json_rpc():
            self._caller.require_scope(Scope.RUN)
            task = await in_database(self._cancel, params.id)
            if task.status.state != types.TaskState.TASK_STATE_CANCELED:
                raise errors.TaskNotCancelableError(_("This task has ended. Get it instead."))
            return task

    async def _no_push(self, params: Any, context: ServerCallContext) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    on_create_task_push_notification_config = on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _no_push

    async def on_get_extended_agent_card(self, params: Any, context: ServerCallContext) -> NoReturn:
        raise errors.UnsupportedOperationError(_("This agent has one card."))

    @contextmanager
    def _as_json_rpc(self) -> Iterator[None]:
        try:
            yield
        except errors.A2AError:
            raise
        except Refusal as refusal:
            raise self._error_for(refusal) from None
        except DatabaseDown as error:
            raise self._error_for(database_unavailable(error)) from None
        except Exception:  # The SDK would send its words to the client.
            logger.exception("An A2A call failed")
            raise errors.InternalError from None

    def _error_for(self, refusal: Refusal) -> errors.A2AError:
        data = refusal.as_json()
        detail = data.pop("detail")
        if isinstance(refusal, OutOfScope | Unavailable) or refusal.status == 429:
            self.turned_away = refusal
            return errors.InternalError(detail, data)
        if isinstance(refusal, Forbidden | Conflict):
            return errors.InvalidRequestError(detail, data)
        return errors.InvalidParamsError(detail, data)

    async def _accept(self, request: types.SendMessageRequest) -> Seen:
        self._caller.require_scope(Scope.RUN)
        messages.check_message(request.message)
        validate_history_length(request.configuration)
        if request.configuration.HasField("task_push_notification_config"):
            raise errors.PushNotificationNotSupportedError
        if request.message.task_id:
            return await in_database(self._answer, request.message)
        with room_for_a_run():
            started = await in_database(self._start, request)
            if isinstance(started, Unread):
                started = await read_and_start(started, field="message.parts")
        if not started.active:
            return await in_database(self._read, str(started.run_id))
        self.started = started
        translator = Translator(
            str(started.run_id), messages.context_of(request.message), self._origin
        )
        state, asked = RunState(Run.Status.RUNNING), started.active.blocks[-1:]
        return Seen(translator.task(state, asked, timezone.now()), set())

    def _start(self, request: types.SendMessageRequest) -> Started | Unread:
        message = replace(
            messages.new_message(request, self._origin),
            overrides=read_overrides(self._consumer.header, self._caller, self._stamp),
            traceparent=self._consumer.header(b"traceparent"),
        )
        return start_unless_unread(self._agent.slug, message, self._caller, self._stamp)

    def _answer(self, message: types.Message) -> Seen:
        """Without a data part nothing changes, and a task that waits says again what it needs."""
        run = own_task(message.task_id, self._agent.id, self._caller)
        if message.context_id not in ("", run.session.key):
            raise Invalid(_("This task is in another context."), field="message.contextId")
        answers = messages.answers_in(message)
        if not answers and run.status != Run.Status.WAITING:
            problem = _("This task waits for no answer. Send a new message without a task's id.")
            raise errors.UnsupportedOperationError(problem)
        ids = {call_id for call_id, _answer in answers}
        calls = answerable_calls(Run.objects.filter(pk=run.pk), ids, self._caller)
        if len(calls) < len(ids):
            raise NotFound(_("This task has no such approval."), field="message.parts")
        for call_id, answer in answers:
            apply_answer(calls[call_id], answer, self._caller, field="message.parts")
        return self._read(message.task_id)

    def _cancel(self, task_id: str) -> types.Task:
        cancel_run(own_task(task_id, self._agent.id, self._caller).pk, actor=self._caller)
        return self._read(task_id).task

    def _read(self, task_id: str) -> Seen:
        run = own_task(task_id, self._agent.id, self._caller)
        self.started = Started.of(run)
        return read_tasks([run], self._origin)[0]

    def _follow(self, seen: Seen) -> Follower:
        """It also hosts a new run. The SDK does not close our generators, so they hold nothing."""
        assert self.started
        following = self._consumer.follow(self.started, skip=seen.messages)
        return self._until_answered.enter_context(following)

    async def _updates(
        self, task: types.Task, follower: Follower, *, through_waits: bool
    ) -> AsyncGenerator[Update, None]:
        translator = Translator(task.id, task.context_id, self._origin)
        async for events in follower.batches(through_waits=through_waits):
            if not events:
                await self._consumer.send_events(b"")
            for update in translator.updates(events):
                yield update
