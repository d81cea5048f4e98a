"""The generated requests name any address, which the server then tries. So it has no network."""

from pathlib import Path

import pytest

from tests.support.isolation import isolated_tests, require_isolation


@pytest.mark.long
@pytest.mark.timeout(3600)
def test_schemathesis_finds_no_server_error_and_no_mismatch(tmp_path):
    require_isolation()

    done = isolated_tests(Path(__file__).with_name("api_fuzzing.py"), tmp_path)

    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stdout
