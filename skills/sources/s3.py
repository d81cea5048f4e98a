"""An S3-compatible bucket. botocore only signs: it never looks for the host's own credentials."""

import asyncio
from urllib.parse import quote, unquote_plus, urlencode
from xml.etree import ElementTree

import aiohttp
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from yarl import URL

from config.core.archives import Files, inside, is_litter
from config.core.errors import Invalid, Refusal
from config.core.outbound import run_apart
from skills.limits import source_limits
from skills.models import SkillSource
from skills.sources import Fetched, SourceKind
from skills.sources.remote import Remote

AT_ONCE = 8
MAX_PAGES = 50


class Bucket(SourceKind):
    label = gettext_lazy("S3-compatible bucket")
    fields = ("url", "bucket", "region", "folder", "username", "secret")
    required = ("url", "bucket")

    def fetch(self, source: SkillSource) -> Fetched:
        return Fetched(run_apart(_Reader(source).files()))


class _Reader:
    session: aiohttp.ClientSession

    def __init__(self, source: SkillSource) -> None:
        self.source, self.remote = source, Remote.of(source)
        self.turns = asyncio.Semaphore(AT_ONCE)

    async def files(self) -> Files:
        async with self.remote.session() as self.session:
            sizes = await self._sizes()
            try:
                async with asyncio.TaskGroup() as group:
                    reads = {key: group.create_task(self._read(key, sizes[key])) for key in sizes}
            except* Refusal as refusals:
                raise refusals.exceptions[0] from None
        return {key: read.result() for key, read in reads.items()}

    async def _sizes(self) -> dict[str, int]:
        """The limits are checked on the listing, before anything is downloaded."""
        limits, folder = source_limits(), self.source.folder.strip("/")
        query = {"list-type": "2", "encoding-type": "url", "prefix": folder and f"{folder}/"}
        sizes: dict[str, int] = {}
        for _page in range(MAX_PAGES):
            listed, token = _listing(await self._get(f"?{urlencode(query, quote_via=quote)}"))
            for key, size in listed.items():
                below = inside(key.removeprefix(query["prefix"]), limits)
                if not key.endswith("/") and not any(map(is_litter, below.parts)):
                    sizes[key] = size
            if len(sizes) > limits.files:
                break
            if sum(sizes.values()) > limits.size:
                raise limits.too_large()
            if not token:
                return sizes
            query["continuation-token"] = token
        raise limits.too_many()

    async def _read(self, key: str, size: int) -> bytes:
        async with self.turns:
            return await self._get(f"/{quote(key)}", room=size)

    async def _get(self, rest: str, room: int | None = None) -> bytes:
        from botocore.auth import S3SigV4Auth  # It is slow to import.
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        source = self.source
        endpoint = str(URL(source.url)).rstrip("/")
        request = AWSRequest("GET", f"{endpoint}/{quote(source.bucket, safe='')}{rest}")
        if source.secret:
            keys = Credentials(source.username, source.secret)
            S3SigV4Auth(keys, "s3", source.region or "us-east-1").add_auth(request)
        url, headers = URL(request.url, encoded=True), dict(request.headers)
        answer = await self.remote.send(
            self.session, url, room=room, headers=headers, allow_redirects=False
        )
        return answer.body


def _listing(body: bytes) -> tuple[dict[str, int], str | None]:
    """Each key's size, and the token of the next page."""
    try:
        page = ElementTree.fromstring(body)
        if not page.tag.endswith("ListBucketResult"):
            raise ValueError(page.tag)
        decode = unquote_plus if page.findtext("{*}EncodingType") == "url" else str
        sizes = {
            decode(item.findtext("{*}Key", "")): abs(int(item.findtext("{*}Size", "")))
            for item in page.iterfind("{*}Contents")
        }
    except (ElementTree.ParseError, ValueError):
        raise Invalid(_("There is no S3 bucket at this address.")) from None
    return sizes, page.findtext("{*}NextContinuationToken")
