"""The REST calls for triggers, and the address that their deliveries go to."""

import uuid
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from agents.api.drafts import DraftParts
from config.core.api import PAGE_PARAMETERS, Error, answers, page_of, paginate
from config.core.serializers import RowSerializer
from sessions.models import Firing, Trigger
from sessions.triggers.editing import delete_trigger, pause_trigger, save_trigger
from sessions.triggers.firing import NotStarted, deliver, run_now, signed_trigger


class FiringOutput(BaseModel):
    id: int
    trigger: int
    source: str = Field(description="`tick`, `delivery` or `by_hand`.")
    delivery: str | None = Field(description="Its `webhook-id`.")
    at: datetime
    late_since: datetime | None = Field(description="The first time due while nothing was running.")
    acts_as: str
    run: uuid.UUID | None
    status: str = Field(description="The run's, or `not_started`.")
    reason: str | None = Field(description="Why it started no run.")


def _present(firing: Firing) -> dict[str, object]:
    return FiringOutput(
        id=firing.pk,
        trigger=firing.trigger_id,
        source=firing.source,
        delivery=firing.occasion if firing.source == Firing.Source.DELIVERY else None,
        at=firing.at,
        late_since=firing.late_since,
        acts_as=firing.user.username,
        run=firing.run_id,
        status=firing.status,
        reason=firing.reason or None,
    ).model_dump(mode="json")


class TriggerSerializer(RowSerializer):
    """Starts an agent on a schedule or on a signed delivery, as whoever last saved it."""

    hidden_fields = ("agent",)
    final_fields = ("kind",)

    acts_as = serializers.CharField(source="acts_as.username", read_only=True)
    schedule = serializers.CharField(read_only=True, allow_null=True, help_text="In words.")
    next_times = serializers.ListField(child=serializers.DateTimeField(), read_only=True)
    url = serializers.URLField(read_only=True, allow_null=True, help_text="For deliveries.")
    secret = serializers.SerializerMethodField(help_text="Only in the answer that made it.")

    class Meta:
        model = Trigger

    def get_secret(self, row: Trigger) -> str | None:
        return self.context.get("secret")

    def check(self, row: Trigger, changed: Mapping[str, Any]) -> None:
        missing = [name for name in ("cron", "time_zone") if not getattr(row, name)]
        if row.is_schedule and missing:
            raise ValidationError(dict.fromkeys(missing, _("A schedule needs this.")))


class Triggers(DraftParts):
    """An agent's triggers. They take effect at once, without publishing."""

    noun = "trigger"
    serializer_class = TriggerSerializer
    related = ()
    new_secret: str | None = None

    def get_serializer_context(self) -> dict[str, Any]:
        return {"secret": self.new_secret}

    def new_row(self) -> Trigger:
        return Trigger(**self.parent(), acts_as_id=self.caller.id)

    def _write(self, row: Trigger, serializer: RowSerializer) -> dict[str, Any]:
        changed = serializer.fill(row)
        if row.pk and serializer.validated_data == {"enabled": False}:
            pause_trigger(row, actor=self.caller)
        elif changed or row.acts_as_id != self.caller.id:
            self.new_secret = save_trigger(row, actor=self.caller)
        return changed

    @transaction.atomic
    def destroy(self, request: Request, **_path: Any) -> Response:
        delete_trigger(self._unchanged_row(), actor=self.caller)
        return Response(status=204)


_IF_MATCH = OpenApiParameter("If-Match", str, "header", True, "The ETag of the trigger you read.")
_KEY = OpenApiParameter("Idempotency-Key", str, "header", description="Repeated, it starts no run.")


class TriggerActions(Triggers):
    schema = AutoSchema()

    @extend_schema(
        operation_id="run_trigger",
        parameters=[_IF_MATCH, _KEY],
        request=OpenApiTypes.ANY,
        responses=answers(FiringOutput, 403, 409, 412, 413, 428, 429),
    )
    @transaction.atomic
    def run(self, request: Request, **_path: Any) -> Response:
        """Start one run now, as the caller. A body is handed over as a delivery's would be."""
        row, key = self._unchanged_row(), request.headers.get("Idempotency-Key", "")
        firing = run_now(row, revision=row.revision, key=key, body=request.body, actor=self.caller)
        return Response(_present(firing))

    @extend_schema(
        operation_id="replace_trigger_secret",
        parameters=[_IF_MATCH],
        request=None,
        responses=answers(TriggerSerializer, 403, 412, 428),
    )
    @transaction.atomic
    def replace_secret(self, request: Request, **_path: Any) -> Response:
        """The old secret stops working, and the trigger then acts as the caller."""
        row = self._unchanged_row()
        self.new_secret = save_trigger(row, actor=self.caller, replace_secret=True)
        return self._answer(self.get_object())

    @extend_schema(
        operation_id="list_firings",
        parameters=PAGE_PARAMETERS,
        responses=answers(page_of("FiringPage", FiringOutput), 403),
    )
    def firings(self, request: Request, **_path: Any) -> Response:
        """Newest first."""
        rows = self.get_object().firings.select_related("run", "user")
        return paginate(request, rows, ordering=["-id"], present=_present)


class Hook(APIView):
    authentication_classes = ()
    permission_classes = ()

    def initial(self, request: Request, *args: Any, **path: Any) -> None:
        self.trigger = signed_trigger(path["key"], request.headers, request.body)
        super().initial(request, *args, **path)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A sender's `Accept` is no reason to lose its event."""
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(
        operation_id="deliver_to_trigger",
        parameters=[
            OpenApiParameter(f"webhook-{name}", str, "header", True)
            for name in ("id", "timestamp", "signature")
        ],
        request=OpenApiTypes.ANY,
        responses={202: FiringOutput, **answers(FiringOutput, 409, 413), 429: Error},
    )
    def post(self, request: Request, key: uuid.UUID) -> Response:
        """A delivery, signed by the Standard Webhooks scheme. One that came before gets 200."""
        firing, is_new = deliver(self.trigger.pk, request.headers, request.body)
        if firing.reason:
            raise NotStarted(firing.reason)
        return Response(_present(firing), 202 if is_new else 200)


_ONE = "agents/<slug:slug>/triggers/<int:id>"

urlpatterns = [
    *Triggers.urls("agents/<slug:slug>/triggers", "int"),
    path(f"{_ONE}/run", TriggerActions.as_view({"post": "run"})),
    path(f"{_ONE}/secret", TriggerActions.as_view({"post": "replace_secret"})),
    path(f"{_ONE}/firings", TriggerActions.as_view({"get": "firings"})),
    path("hooks/<uuid:key>", Hook.as_view()),
]
