"""The MCP project's reference server and conformance suite.

Both listen on every interface, so they run only in a network namespace that has just loopback.
"""

import os
import sys
from pathlib import Path

import pytest

from tests.support.environment import require_program
from tests.support.isolation import isolated, isolated_tests, require_isolation
from tests.support.npm import install_packages
from tests.support.starting import child_environment, own_home

FOLDER = Path(__file__).parent / "mcp_suites"
NEWER_NODE = os.environ.get("TEST_CONFORMANCE_NODE")

SCENARIOS = """
    initialize tools_call sse-retry
    auth/metadata-default auth/metadata-var1 auth/metadata-var2 auth/metadata-var3
    auth/scope-from-www-authenticate auth/scope-from-scopes-supported
    auth/scope-omitted-when-undefined auth/scope-step-up auth/scope-retry-limit
    auth/token-endpoint-auth-basic auth/token-endpoint-auth-post auth/token-endpoint-auth-none
    auth/pre-registration auth/resource-mismatch auth/client-credentials-basic
    auth/2025-03-26-oauth-endpoint-fallback
    auth/offline-access-scope auth/offline-access-not-supported
"""


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    require_isolation()
    require_program("node")
    return install_packages("mcp_suites", tmp_path_factory.mktemp("npm")) / "@modelcontextprotocol"


@pytest.mark.timeout(400)
def test_the_reference_server_works_over_each_transport(packages, tmp_path):
    script = str(packages / "server-everything/dist/index.js")
    done = isolated_tests(FOLDER / "everything.py", tmp_path, EVERYTHING_SCRIPT=script)
    assert (done.returncode, "3 passed" in done.stdout) == (0, True), done.stdout


@pytest.fixture(scope="session")
def conformance_home(tmp_path_factory):
    return own_home(tmp_path_factory.mktemp("conformance"))


@pytest.mark.skipif(not NEWER_NODE, reason="set TEST_CONFORMANCE_NODE to Node 22 or later")
@pytest.mark.parametrize("scenario", SCENARIOS.split())
def test_conformance(packages, conformance_home, scenario):
    driver = f"{sys.executable} -m tests.outside.mcp_suites.conformance_driver"
    suite = [NEWER_NODE, packages / "conformance/dist/index.js", "client", "--timeout", "120000"]
    env = child_environment(conformance_home)
    done = isolated(*suite, "--command", driver, "--scenario", scenario, env=env)
    assert (done.returncode, "OVERALL: PASSED" in done.stdout) == (0, True), done.stdout
