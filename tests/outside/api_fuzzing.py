"""schemathesis against a running server. `test_schemathesis.py` runs this without a network."""

import os
import socket
from itertools import count

import hypothesis
import pytest
import schemathesis
from schemathesis import GenerationMode
from schemathesis.checks import CHECKS, load_all_checks
from schemathesis.core.failures import FailureGroup

from config.accounts.tokens import issue_token
from mcp_servers.models import McpServer
from sessions.models import Run
from tests.support import builders
from tests.support.whole_site import add_one_of_everything, path_values

EXAMPLES = int(os.environ.get("TEST_FUZZ_EXAMPLES", "4"))
"""For each operation: this many valid requests, and as many invalid ones."""
WANTED = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def cases_of(operation, mode):
    cases = []

    @hypothesis.seed(int(os.environ.get("TEST_FUZZ_SEED", "1")))
    @hypothesis.settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(operation.as_strategy(generation_mode=mode))
    def collect(case):
        cases.append(case)

    try:
        collect()
    except (hypothesis.errors.Unsatisfiable, schemathesis.core.control.SkipTest):
        assert mode == GenerationMode.NEGATIVE, operation.label  # Nothing to get wrong.
    return cases


def in_order(operation):
    """Reading first and deleting last, parts before their wholes, so that calls find their rows."""
    return {"get": 0, "delete": 2}.get(operation.method, 1), -operation.path.count("/")


@pytest.mark.timeout(3500)
def test_every_operation(server, model, ledger):
    assert [name for _index, name in socket.if_nameindex()] == ["lo"], "it must run isolated"
    add_one_of_everything(builders.person("owner", "operators"), address=model.api_base)
    builders.change(McpServer.objects.get(), url=ledger.url)
    run = Run.objects.get()
    for kind in ("user", "assistant"):
        run.blocks.create(session=run.session, kind=kind, message_id=kind, text="Hello")
    user = builders.change(builders.person("requester"), is_superuser=True)
    token = issue_token(user, actor=builders.TRUSTED)
    headers = {"Authorization": f"Bearer {token}", "If-Match": "*"}
    schema = schemathesis.openapi.from_url(f"{server.url}/api/v1/schema")
    schemathesis.serializer.alias("application/zip", "application/octet-stream")
    load_all_checks()
    checks, found, succeeded, numbers = CHECKS.get_by_names(WANTED), {}, set(), count()
    operations = sorted((result.ok() for result in schema.get_all_operations()), key=in_order)
    real = {operation.path: path_values(operation.path) for operation in operations}

    for operation in operations:
        for case in (case for mode in GenerationMode for case in cases_of(operation, mode)):
            if next(numbers) % 4:
                case.path_parameters = real[operation.path]
            response = case.call(base_url=server.url, headers=headers, timeout=120)
            if response.status_code < 300:
                succeeded.add(operation.label)
            try:
                case.validate_response(response, checks=checks)
            except FailureGroup as failures:
                for failure in failures.exceptions:
                    seen = f"{operation.label} {response.status_code}: {failure.title}"
                    found.setdefault(seen, f"{failure.message[:300]}\n{response.text[:200]}")

    print(f"{next(numbers)} requests; {len(succeeded)} of {len(operations)} operations succeeded")
    assert not found, "\n\n".join(f"{seen}\n{details}" for seen, details in found.items())
    assert len(succeeded) > len(operations) / 3
