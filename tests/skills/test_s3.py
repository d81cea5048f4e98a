"""Against SeaweedFS, which checks signatures as S3 does."""

import json
import os
import shutil
import subprocess
from contextlib import suppress

import botocore.session
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from skills.contents import files_of
from tests.skills.support import add_source, latest, skill_md, work
from tests.support.environment import eventually, free_port

WEED = os.environ.get("TEST_SEAWEEDFS") or shutil.which("weed")
KEY, SECRET = "reader", "a/secret+key"
FILES = {"SKILL.md": skill_md("recon").encode(), "references/费率 a+b&100%.md": b"Rates"}

pytestmark = pytest.mark.skipif(not WEED, reason="set TEST_SEAWEEDFS to SeaweedFS's `weed`")


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s3")
    keys = [{"accessKey": KEY, "secretKey": SECRET}]
    identity = {"name": KEY, "credentials": keys, "actions": ["Admin", "Read", "List", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    command = [WEED, "server", "-s3", "-s3.config=s3.json", "-dir=.", "-s3.port.iceberg=0"]
    command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-volume.max=40"]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    url = f"http://127.0.0.1:{ports['s3.port']}"
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        _fill(url)
        yield url
    finally:
        process.kill()
        process.wait()


def _fill(url):
    config = Config(retries={"max_attempts": 0}, proxies={})
    client = botocore.session.Session().create_client(
        "s3",
        "us-east-1",
        endpoint_url=url,
        config=config,
        aws_access_key_id=KEY,
        aws_secret_access_key=SECRET,
    )

    def is_ready():
        with suppress(BotoCoreError, ClientError):
            client.create_bucket(Bucket="skills")
        with suppress(BotoCoreError, ClientError):
            return client.put_object(Bucket="skills", Key="team-b/SKILL.md", Body=skill_md("other"))

    eventually(is_ready, timeout=90)
    # More than a page of the listing comes before the skill.
    for number in range(1001):
        client.put_object(Bucket="skills", Key=f"team/.cache/{number}", Body=b"")
    for name, data in FILES.items():
        client.put_object(Bucket="skills", Key=f"team/recon/{name}", Body=data)


def test_the_skills_under_a_prefix_are_imported(db, endpoint):
    source = add_source(endpoint, "s3", bucket="skills", folder="team", username=KEY, secret=SECRET)
    assert work(source).error == ""
    assert {name: files_of(skill) for name, skill in latest().items()} == {"recon": FILES}


@pytest.mark.parametrize("keys", [{}, {"username": KEY, "secret": "wrong"}])
def test_the_hosts_own_credentials_are_never_used(db, endpoint, monkeypatch, keys):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    task = work(add_source(endpoint, "s3", bucket="skills", **keys))
    assert (task.state, latest()) == ("failed", {})
    assert "refused access" in task.error
