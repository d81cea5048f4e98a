"""Starting the product's processes, each as quickly as its environment allows."""

import os
import subprocess
import sys
import threading
from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection

from tests.support.environment import ROOT, free_port
from tests.support.forking import Template

MAIL_PORT = free_port()
LIBRARIES = (
    *("aiohttp", "celery.beat", "celery.bin.celery", "celery.worker", "charset_normalizer"),
    *("cryptography.fernet", "django.contrib.admin", "django.db.migrations", "django.test"),
    *("filelock", "jsonschema", "jwt", "markdown_it", "mcp", "msgspec", "psycopg", "pydantic"),
    *("regex", "requests", "uvicorn", "yaml"),
)
"""None of them reads the product's settings while it is imported."""
PRODUCT = (
    *("config.asgi", "config.urls", "config.celery", "mcp_servers.client"),
    "config.serving.management.commands.serve",
)
SETTINGS = ("COUNTERSIGN_", "DATABASE_URL", "REDIS_URL", "OPENAI_")

_templates, _templates_lock = {}, threading.Lock()


def own_home(folder):
    """The environment of an embedded installation that has nothing to do with the tests' one."""
    return {"COUNTERSIGN_HOME": str(folder), "DATABASE_URL": "", "REDIS_URL": ""}


def shared_database():
    """The environment of a process that works on the tests' database."""
    url = settings.DATABASE_URL
    if url:
        url = urlsplit(url)._replace(path=f"/{connection.settings_dict['NAME']}").geturl()
    return {
        "DATABASE_URL": url,
        "COUNTERSIGN_LEASE_SECONDS": "3",
        "COUNTERSIGN_ALLOWED_NETWORKS": "127.0.0.1",
        "COUNTERSIGN_EMAIL_HOST": "127.0.0.1",
        "COUNTERSIGN_EMAIL_PORT": str(MAIL_PORT),
        "COUNTERSIGN_EMAIL_TLS": "0",
    }


def child_environment(env):
    return {**os.environ, "DJANGO_SETTINGS_MODULE": "config.settings", **env}


def start(command, *, env, stdout, stderr, cwd=None):
    """Gives a Popen, or its like. The outputs are appended to those files."""
    stdout.touch()
    stderr.touch()
    if command[0] == sys.executable and not cwd and (template := _template_for(env)):
        return template.fork(command[1:], env=child_environment(env), stdout=stdout, stderr=stderr)
    with stdout.open("ab") as out, stderr.open("ab") as errors:
        return subprocess.Popen(
            command,
            env=child_environment(env),
            cwd=cwd or ROOT,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=errors,
        )


def _template_for(env):
    """None for a benchmark, which times whole starts, and for variables that a library may read."""
    is_test = "PYTEST_CURRENT_TEST" in os.environ
    if not (is_test and hasattr(os, "fork") and all(name.startswith(SETTINGS) for name in env)):
        return None
    has_product = env == shared_database()
    its_env = child_environment(env if has_product else {})
    del its_env["PYTEST_CURRENT_TEST"]
    key = frozenset(its_env.items())
    with _templates_lock:
        if key not in _templates:
            modules = LIBRARIES + PRODUCT if has_product else LIBRARIES
            _templates[key] = Template(modules, env=its_env, cwd=ROOT)
        return _templates[key]
