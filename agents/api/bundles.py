"""Exporting and importing bundles as zip archives."""

import io

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.agents import named_agent
from agents.bundles.exporting import archive_name, export_bundle
from agents.bundles.files import MAX_BUNDLE_MB, read_archive
from agents.bundles.importing import import_bundle
from agents.bundles.reading import read_bundle
from config.accounts.api import caller_of
from config.accounts.roles import OPERATORS
from config.core.api import answers, in_query, refusals
from config.core.archives import MB, write_archive
from config.core.checking import validate
from config.core.shapes import Frozen

ZIP = "application/zip"


class ExportOptions(Frozen):
    version: int | None = Field(None, ge=1, lt=2**31, description="Without it, the draft.")


class ImportOptions(Frozen):
    dry_run: bool = Field(False, description="Say what it would do, and change nothing.")
    previewed: str | None = Field(
        None, description="A dry run's `digest`. If the import would now do otherwise: 409."
    )
    publish: bool = Field(False, description="Then publish it, or ask for its review.")
    update_live: bool = Field(False, description="Also change live values of existing entries.")
    connect: bool = Field(
        False, description="With `dry_run` or `previewed`: contact the bundle's new addresses."
    )


class ImportResult(BaseModel):
    agent: str
    dry_run: bool
    digest: str
    changes: list[str]
    notices: list[str]
    loosenings: list[str] = Field(description="How the draft lets more through than what is live.")
    version: int | None = Field(description="The version that it publishes.")
    needs_review: bool = Field(description="Whether publishing waits for a second person.")
    review: int | None = Field(description="The id of that request. A dry run makes none.")


@extend_schema(
    operation_id="export_bundle",
    parameters=in_query(ExportOptions),
    responses={
        (200, ZIP): OpenApiTypes.BINARY,
        **refusals(403),
    },
)
@api_view(["GET"])
def export(request: Request, slug: str) -> HttpResponse:
    """The draft or a version, as a zip archive. It holds no secret."""
    caller = caller_of(request)
    agent = named_agent(slug, caller)
    version = validate(ExportOptions, request.query_params.dict()).version
    archive = write_archive(export_bundle(agent, actor=caller, version=version))
    disposition = content_disposition_header(True, archive_name(agent, version))
    return HttpResponse(archive, content_type=ZIP, headers={"Content-Disposition": disposition})


@extend_schema(
    operation_id="import_bundle",
    parameters=in_query(ImportOptions),
    request={ZIP: OpenApiTypes.BINARY},
    responses=answers(ImportResult, 403, 409, 413),
)
@api_view(["POST"])
def upload(request: Request) -> Response:
    """Create an agent from a zip archive, or make its draft equal to it, with your own rights."""
    caller = caller_of(request)
    caller.require_role(OPERATORS)
    # An unknown option is refused: a misspelt dry run must not import.
    options = validate(ImportOptions, request.query_params.dict())
    archive = io.BytesIO(request.read(MAX_BUNDLE_MB * MB + 1))
    done = import_bundle(read_bundle(read_archive(archive)), actor=caller, **options.model_dump())
    result = ImportResult(
        agent=done.agent.slug,
        dry_run=options.dry_run,
        digest=done.digest,
        changes=done.changes,
        notices=done.notices,
        loosenings=done.loosenings,
        version=done.version.number if done.version else None,
        needs_review=done.review is not None,
        review=done.review.pk if done.review and not options.dry_run else None,
    )
    return Response(result.model_dump())
