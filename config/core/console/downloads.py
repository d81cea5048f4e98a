import asyncio
import os
from collections.abc import AsyncIterator
from typing import IO

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

CHUNK_BYTES = 256 * 1024


def download(file: IO[bytes], *, name: str, content_type: str) -> StreamingHttpResponse:
    """Send a file and close it. Under ASGI, FileResponse would first read all of it into memory."""

    async def chunks() -> AsyncIterator[bytes]:
        with file:
            file.seek(0)
            while chunk := await asyncio.to_thread(file.read, CHUNK_BYTES):
                yield chunk

    headers = {
        "Content-Length": file.seek(0, os.SEEK_END),
        "Content-Disposition": content_disposition_header(True, name),
    }
    return StreamingHttpResponse(chunks(), content_type=content_type, headers=headers)
