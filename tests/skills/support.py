"""Skills, and real servers on loopback to fetch them from."""

import io
import os
import subprocess
import zipfile

from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from config.accounts.caller import Caller
from skills.catalogue import request_sync, save_source, upload_skills
from skills.models import Skill, SkillSource, SyncTask
from tests.support.builders import TRUSTED, person
from tests.support.threaded_server import ThreadedServer


def skill_md(name, body="Do it.", description="A skill."):
    return f"---\nname: {name}\ndescription: {description}\n---\n\n{body}"


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writing:
        for name, data in files.items():
            writing.writestr(name, data)
    archive.seek(0)
    return archive


def caller(username, *groups):
    return Caller.of(person(username, *groups))


def upload(files, source="team", actor=TRUSTED):
    upload_skills(source, zipped(files), actor=actor)
    return latest()


def latest():
    return {skill.name: skill for skill in Skill.objects.filter(is_latest=True, listed=True)}


def add_source(url, kind="git", actor=TRUSTED, name="team", **fields):
    source = SkillSource(name=name, kind=kind, url=url, **fields)
    save_source(source, actor=actor)
    return source


def work(source):
    """What a worker does with the source's last sync."""
    SyncTask.claim_and_perform(source.tasks.first().pk)
    return source.tasks.first()


def sync(source):
    request_sync(source.pk, actor=TRUSTED)
    return work(source)


class GitHost(ThreadedServer):
    """The repositories in a folder, served by git's own `http-backend`."""

    def __init__(self, root):
        super().__init__()
        self.root, self.authorizations, self.status = root, [], None

    def git(self, *arguments, repository="skills", **options):
        identity = ["-c", "user.name=author", "-c", "user.email=author@example.com"]
        command = ["git", *identity, "-C", self.root / repository, *arguments]
        return subprocess.check_output(command, text=True, **options).strip()

    def commit(self, files, repository="skills"):
        """Returns the repository's address. A file that is None is removed."""
        (self.root / repository).mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main", repository=repository)
        for name, data in files.items():
            path = self.root / repository / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if data is None:
                path.unlink()
            else:
                path.write_bytes(data.encode() if isinstance(data, str) else data)
        self.git("add", "-A", repository=repository)
        self.git("commit", "-q", "-m", "Change", repository=repository)
        return f"{self.base_url}/{repository}"

    def application(self):
        return Starlette(routes=[Route("/{path:path}", self._answer, methods=["GET", "POST"])])

    async def _answer(self, request):
        self.authorizations.append(request.headers.get("Authorization"))
        if self.status:
            return Response(status_code=self.status)
        if request.url.path.endswith(".json"):
            return Response((self.root / request.path_params["path"]).read_bytes())
        return self._backend(request, await request.body())

    def _backend(self, request, body):
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.url.path,
            "QUERY_STRING": request.url.query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        done = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Response(content, int(headers.pop("Status", "200")[:3]), headers)
