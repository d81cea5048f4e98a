"""The REST calls for batches: one tool, called for each row of a query."""

import uuid
from typing import Literal

from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from config.accounts.api import caller_of
from config.core.api import PAGE_PARAMETERS, answers, page_of, paginate
from config.core.checking import parse_body
from config.core.shapes import Frozen
from sessions.approvals.inputs import Remark
from sessions.batches.access import visible_batch, visible_rows
from sessions.batches.deciding import decide_batch, withdraw_batch
from sessions.batches.pausing import resume_batch
from sessions.batches.rows import MAX_ROWS
from sessions.protocols.presenting import batch_object, call_object
from sessions.protocols.shapes import BatchObject, Call


class BatchDecision(Frozen):
    decision: Literal["approve", "reject"]
    reason: Remark = Field("", description="Required for a rejection.")
    calls: list[uuid.UUID] | None = Field(
        None, max_length=MAX_ROWS, description="The rows' ids. Default: all that wait."
    )


class RefusedRow(BaseModel):
    id: uuid.UUID
    code: str
    detail: str


class BatchDecided(BatchObject):
    refused: list[RefusedRow] = Field(description="The decision stands for all other rows.")


@extend_schema(operation_id="get_batch", responses=answers(BatchObject))
@api_view(["GET"])
def batch_detail(request: Request, batch_id: uuid.UUID) -> Response:
    """Counts and totals of the rows that you can see."""
    caller = caller_of(request)
    return Response(batch_object(visible_batch(batch_id, caller), caller).model_dump())


@extend_schema(
    operation_id="list_batch_rows",
    parameters=PAGE_PARAMETERS,
    responses=answers(page_of("CallPage", Call)),
)
@api_view(["GET"])
def batch_rows(request: Request, batch_id: uuid.UUID) -> Response:
    """Each row that needs a person is also an approval of the same id."""
    caller = caller_of(request)
    rows = visible_rows(visible_batch(batch_id, caller), caller).select_related("run")
    return paginate(
        request, rows, ordering=["position"], present=lambda row: call_object(row).model_dump()
    )


@extend_schema(
    operation_id="decide_batch", request=BatchDecision, responses=answers(BatchDecided, 403, 409)
)
@api_view(["POST"])
def batch_decision(request: Request, batch_id: uuid.UUID) -> Response:
    """Sign once. To leave rows out, reject them first. Duplicates are decided one by one."""
    body, caller = parse_body(BatchDecision, request.body), caller_of(request)
    approve = body.decision == "approve"
    refused = decide_batch(batch_id, body.calls, approve=approve, reason=body.reason, actor=caller)
    rows = [{"id": row, "code": why.code, "detail": why.message} for row, why in refused.items()]
    batch = batch_object(visible_batch(batch_id, caller), caller)
    return Response({**batch.model_dump(), "refused": rows})


@extend_schema(operation_id="resume_batch", request=None, responses=answers(BatchObject))
@api_view(["POST"])
def batch_resume(request: Request, batch_id: uuid.UUID) -> Response:
    """Go on sending after a pause."""
    caller = caller_of(request)
    resume_batch(batch_id, actor=caller)
    return Response(batch_object(visible_batch(batch_id, caller), caller).model_dump())


@extend_schema(operation_id="withdraw_batch", request=None, responses=answers(BatchObject, 403))
@api_view(["POST"])
def batch_withdraw(request: Request, batch_id: uuid.UUID) -> Response:
    """Take back the rows of your own batch that have not been sent."""
    caller = caller_of(request)
    withdraw_batch(batch_id, actor=caller)
    return Response(batch_object(visible_batch(batch_id, caller), caller).model_dump())
