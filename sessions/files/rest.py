"""The REST calls for a person's files and query results."""

import uuid
from datetime import datetime
from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view, parser_classes
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from config.accounts.api import caller_of
from config.core.api import PAGE_PARAMETERS, answers, page_of, paginate, refusals
from config.core.workbooks import XLSX
from sessions.files.downloads import ANY_FILE, file_download, result_download
from sessions.files.uploads import own_file, own_files, remove_file, upload_file
from sessions.models import UserFile

_FORM = {
    "type": "object",
    "properties": {"file": {"type": "string", "format": "binary"}},
    "required": ["file"],
}


class FileColumn(BaseModel):
    name: str
    type: str
    heading: str


class TableInFile(BaseModel):
    name: str = Field(description="In SQL. A conversation that has the name already adds a number.")
    sheet: str
    row_count: int
    columns: list[FileColumn]
    notes: list[str] = Field(description="What was left out or is ambiguous.")


class FileObject(BaseModel):
    id: uuid.UUID
    name: str
    kind: UserFile.Kind
    size: int
    tables: list[TableInFile]
    created_at: datetime


def _file_object(file: UserFile) -> dict[str, Any]:
    tables = [TableInFile(name=table.name, **table.details) for table in file.tables.all()]
    plain = {name: getattr(file, name) for name in FileObject.model_fields if name != "tables"}
    return FileObject(**plain, tables=tables).model_dump()


@extend_schema(
    methods=["GET"],
    operation_id="list_files",
    parameters=PAGE_PARAMETERS,
    responses=answers(page_of("FilePage", FileObject)),
)
@extend_schema(
    methods=["POST"],
    operation_id="upload_file",
    request={"multipart/form-data": _FORM},
    responses={201: FileObject, **refusals(409, 413, 415)},
)
@api_view(["GET", "POST"])
@parser_classes([MultiPartParser])
def files(request: Request) -> Response:
    """Your files. Upload one, then name its id in a run's `files` within a day."""
    caller = caller_of(request)
    if request.method == "POST":
        return Response(_file_object(upload_file(request.FILES.getlist("file"), actor=caller)), 201)
    rows = own_files(caller).prefetch_related("tables")
    return paginate(request, rows, ordering=["-created_at", "id"], present=_file_object)


@extend_schema(methods=["GET"], operation_id="get_file", responses=answers(FileObject))
@extend_schema(
    methods=["DELETE"], operation_id="remove_file", responses={204: None, **refusals(409)}
)
@api_view(["GET", "DELETE"])
def file_detail(request: Request, file_id: uuid.UUID) -> Response:
    """One of your files. It can be removed until it has been sent."""
    if request.method == "DELETE":
        remove_file(file_id, actor=caller_of(request))
        return Response(status=204)
    return Response(_file_object(own_file(file_id, caller_of(request))))


@extend_schema(
    operation_id="download_file", responses={(200, ANY_FILE): OpenApiTypes.BINARY, **refusals()}
)
@api_view(["GET"])
def file_content(request: Request, file_id: uuid.UUID) -> StreamingHttpResponse:
    """The file as you uploaded it."""
    return file_download(file_id, caller_of(request))


@extend_schema(
    operation_id="download_result", responses={(200, XLSX): OpenApiTypes.BINARY, **refusals()}
)
@api_view(["GET"])
def result_workbook(request: Request, call_id: uuid.UUID) -> StreamingHttpResponse:
    """All rows of one of your `query_tables` calls, as XLSX."""
    return result_download(call_id, caller_of(request))
