import uuid
from typing import Any

from django.conf import settings
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from agents.examples.samples import SAMPLES
from config.accounts.caller import Caller
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.errors import NotFound
from sessions.files.attaching import MAX_FILES_PER_MESSAGE, too_many_files
from sessions.files.downloads import file_download, result_download
from sessions.files.reading import file_too_large
from sessions.files.uploads import remove_file, upload_file


def attach_control(slug: str) -> dict[str, Any]:
    """The page refuses at once what the server would refuse after the upload."""
    return {
        "attaching": {
            "max_bytes": settings.MAX_UPLOAD_BYTES,
            "too_large": file_too_large().message,
            "max_files": MAX_FILES_PER_MESSAGE,
            "too_many": too_many_files("files").message,
            "sample": settings.DEMO and SAMPLES.get(slug),
        }
    }


@signed_in
@require_POST
def upload(request: SignedInRequest) -> HttpResponse:
    file = upload_file(request.FILES.getlist("file"), actor=Caller.of(request.user))
    tables = [table.details for table in file.tables.all()]
    context = {
        "file": file,
        "table_count": len(tables),
        "row_count": sum(table["row_count"] for table in tables),
        "notes": [note for table in tables for note in table["notes"]],
    }
    return render(request, "chat/uploaded.html", context)


@signed_in
@require_POST
def remove(request: SignedInRequest, file_id: uuid.UUID) -> HttpResponse:
    remove_file(file_id, actor=Caller.of(request.user))
    return HttpResponse(status=204)


@signed_in
@require_safe
def content(request: SignedInRequest, file_id: uuid.UUID) -> HttpResponseBase:
    return file_download(file_id, Caller.of(request.user))


@signed_in
@require_safe
def result(request: SignedInRequest, call_id: uuid.UUID) -> HttpResponseBase:
    return result_download(call_id, Caller.of(request.user))


@signed_in
@require_safe
def sample(request: SignedInRequest, slug: str) -> HttpResponse:
    if not settings.DEMO or slug not in SAMPLES:
        raise NotFound(_("Only the demo's agents have sample files."))
    headers = {"Content-Disposition": content_disposition_header(True, SAMPLES[slug].file_name)}
    return HttpResponse(SAMPLES[slug].as_csv(), content_type="text/csv", headers=headers)
