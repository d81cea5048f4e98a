"""A person's file or result as a response that a browser saves, and never runs."""

import io
import uuid
from tempfile import TemporaryFile
from typing import IO

from django.http import StreamingHttpResponse

from config.accounts.caller import Caller
from config.core.blobs import read_blob
from config.core.console.downloads import download
from config.core.workbooks import XLSX
from sessions.files.pictures import image_type
from sessions.files.results import write_own_result
from sessions.files.uploads import own_file

ANY_FILE = "application/octet-stream"


def file_download(file_id: uuid.UUID, caller: Caller) -> StreamingHttpResponse:
    file = own_file(file_id, caller)
    data = read_blob(file.content_id)
    return inert_download(io.BytesIO(data), file.name or "image", image_type(data) or ANY_FILE)


def result_download(call_id: uuid.UUID, caller: Caller) -> StreamingHttpResponse:
    workbook = TemporaryFile()  # noqa: SIM115  (the response closes it)
    try:
        return inert_download(workbook, write_own_result(call_id, workbook, actor=caller), XLSX)
    except BaseException:
        workbook.close()
        raise


def inert_download(file: IO[bytes], name: str, content_type: str) -> StreamingHttpResponse:
    response = download(file, name=name, content_type=content_type)
    response["Content-Security-Policy"] = "default-src 'none'; sandbox"
    response["Cache-Control"] = "private, no-store"
    return response
