"""The product as others install it: from a wheel or a git URL, away from the checkout."""

import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import httpx
import pytest

from tests.support.environment import ROOT, eventually, require_program
from tests.support.server import Server
from tests.support.starting import own_home

pytestmark = [
    pytest.mark.long,
    pytest.mark.timeout(600),  # With an empty cache, uv downloads every dependency.
]


def run(program, *args, cwd):
    command = [require_program(program), *args]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A new git repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    author = ["-c", "user.name=tests", "-c", "user.email=tests@example.com"]
    run("git", "init", cwd=folder)
    run("git", "--git-dir", folder / ".git", "--work-tree", ROOT, "add", "--all", cwd=ROOT)
    run("git", *author, "commit", "--no-gpg-sign", "--no-verify", "--message=Tests", cwd=folder)
    run("git", "restore", ".", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """With no option, `uv build` makes an sdist, and the wheel from that."""
    folder = tmp_path_factory.mktemp("dist")
    run("uv", "build", "--python", sys.executable, "--out-dir", folder, cwd=repository)
    [built] = folder.glob("*.whl")
    return built


@pytest.fixture
def git_url(repository):
    return f"git+{repository.as_uri()}"


def install(source, repository, folder):
    """Return the `countersign` of a new environment, which has no development dependency."""
    pins = folder / "pins.txt"
    export = ["export", "--frozen", "--no-dev", "--no-hashes", "--no-emit-project"]
    run("uv", *export, "--output-file", pins, cwd=repository)
    run("uv", "venv", "--python", sys.executable, "env", cwd=folder)
    run("uv", "pip", "install", "--python", "env", "--constraints", pins, source, cwd=folder)
    return folder / "env" / Path(sys.executable).parent.name / "countersign"


def test_the_wheel_holds_the_whole_product_and_nothing_else(wheel, repository):
    project = tomllib.loads((repository / "pyproject.toml").read_text(encoding="utf-8"))
    packages = project["tool"]["importlinter"]["root_packages"]
    code = run("git", "ls-files", *packages, cwd=repository).splitlines()
    assets = run("git", "ls-files", "static", "templates", cwd=repository).splitlines()

    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}

    assert held == {*code, *(f"config/{name}" for name in assets)}
    stray = r"(^|/)(\.|tests?[/_]|conftest)|\.(pyc|log|sqlite3|orig|bak)$"
    assert [name for name in held if re.search(stray, name)] == []


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_an_installed_copy_serves_the_demo(source, request, repository, tmp_path):
    command = install(request.getfixturevalue(source), repository, tmp_path)
    env = own_home(tmp_path / "home") | {"PYTHONPATH": ""}

    with (
        Server(tmp_path / "serve.log", "--demo", env=env, command=[command], cwd=tmp_path) as demo,
        httpx.Client(base_url=demo.url, follow_redirects=True, trust_env=False) as visitor,
    ):
        assert visitor.get("/healthz").status_code == 200
        sign_in_link = eventually(lambda: re.search(r"http://\S+/accounts/link/\S+", demo.output))
        visitor.get(sign_in_link[0]).raise_for_status()
        page = visitor.get("/chat/").raise_for_status().text
        linked = re.findall(r'"/(static/[^"?]+)', page)
        served = {name: visitor.get(name).raise_for_status().content for name in linked}
        assert demo.stop() == 0

    assert "Payment approval" in page
    own = [name for name in linked if (repository / name).exists()]
    assert own
    assert [served[name] for name in own] == [(repository / name).read_bytes() for name in own]
    assert "Traceback" not in demo.output
