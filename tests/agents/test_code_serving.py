"""A package that is really installed, under a real `serve`."""

import subprocess
import sys
from pathlib import Path

import pytest

from agents.models import Agent, AgentVersion, LanguageModel
from config.accounts.models import User
from tests.docs.manual import example
from tests.support import builders
from tests.support.api import Api, at_once, pay
from tests.support.environment import ROOT, free_port, require_program
from tests.support.server import Server, manage
from tests.support.starting import shared_database

AMOUNT = "12345678901234567890123456789012.10"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    source = Path(__file__).parent / "sample_extension"
    options = ["--quiet", "--python", sys.executable, "--target", folder]
    subprocess.run([require_program("uv"), "pip", "install", *options, source], check=True)
    return folder


@pytest.fixture
def company(transactional_db, model):
    builders.add_model(model.api_base)
    return builders.person("requester"), builders.person("approver", "treasury")


@pytest.fixture
def env(company, installed, tmp_path):
    journal = tmp_path / "journal"
    return shared_database() | {"PYTHONPATH": str(installed), "SAMPLE_JOURNAL": str(journal)}


def test_an_installed_package_serves_and_its_write_waits_for_approval(env, company, tmp_path):
    journal = tmp_path / "journal"
    first, second = (Server(tmp_path / name, "--strict", env=env) for name in ("first", "second"))
    try:
        at_once(first.start, second.start)
        assert sorted(map(str, AgentVersion.objects.all())) == ["enquiries v1", "payments v1"]
        assert Agent.objects.get(slug="payments").code_source.package == "sample-books"
        with Api(first, company[0]) as requester, Api(second, company[1]) as approver:
            counted = requester.ask("call head_count", "enquiries")
            assert counted["output"] == f"The tool said: {User.objects.count()}"

            run = requester.ask(pay(AMOUNT))
            [approval] = run["approvals"]
            assert (run["status"], journal.exists()) == ("waiting", False)
            approver.approve(approval).raise_for_status()
            assert requester.finished(run)["output"] == f'The tool said: {{"paid":{AMOUNT}}}'
            assert journal.read_text() == f"{AMOUNT} Acme requester approver {approval['id']}\n"

            [lost] = requester.ask(pay(5, "Nowhere"))["approvals"]
            approver.approve(lost).raise_for_status()
            assert "s3cret" not in str(requester.approval_in(lost, "unknown"))
            assert journal.read_text().count("Nowhere") == 1
            assert "the bank hung up" in first.output + second.output
    finally:
        at_once(first.stop, second.stop)


def test_failures_stop_a_strict_start_and_otherwise_the_sound_agents_serve(env, company, tmp_path):
    keyless = builders.add_model("http://model.invalid/v1", "other", api_key_env="UNSET_API_KEY")
    builders.publish(builders.draft_agent(keyless, slug="keyless"))
    env |= {"COUNTERSIGN_EXTENSIONS": "sample_books,no_such_module,decimal"}
    failures = [
        "Extension “no_such_module”: It does not import: ModuleNotFoundError",
        "Extension “decimal”: decimal needs `extension = Extension()`.",
        "Agent “keyless”: The key of its model “other” is missing: set UNSET_API_KEY.",
    ]

    refused = manage("serve", "--port", str(free_port()), env=env | {"COUNTERSIGN_STRICT": "1"})

    lines = refused.stderr.splitlines()[1:]
    assert refused.returncode == 1
    assert all(failure in line for failure, line in zip(failures, lines, strict=True))
    assert Agent.objects.count() == 1
    with Server(tmp_path / "log", env=env) as server, Api(server, company[0]) as requester:
        assert all(failure in server.output for failure in failures)
        assert requester.ask("Hello")["output"] == "You said: Hello"


def test_the_example_in_the_manual_works(company, model, tmp_path):
    (tmp_path / "acme_refunds.py").write_text(example("developers/code.md#a-first-package python"))
    unit_test = "from acme_refunds import *; refund(Caller('requester'), 'A-17', Decimal(5))"
    subprocess.run(
        [sys.executable, "-c", unit_test], env={"PYTHONPATH": str(ROOT)}, cwd=tmp_path, check=True
    )
    main = LanguageModel.objects.get()
    builders.change(main, model="openai/gpt-5", api_key_env="OPENAI_API_KEY")
    env = shared_database() | {
        "PYTHONPATH": str(tmp_path),
        "COUNTERSIGN_EXTENSIONS": "acme_refunds",
        "OPENAI_API_KEY": "sk-for-the-fake-model",
    }

    with (
        Server(tmp_path / "log", "--strict", env=env) as server,
        Api(server, company[0]) as requester,
        Api(server, company[1]) as approver,
    ):
        run = requester.ask('call refund {"order": "A-17", "amount": 120.25}', "refunds")
        approver.approve(run["approvals"][0]).raise_for_status()
        assert '"signed_by":["approver"]' in requester.finished(run)["output"]
        left = requester.ask('call order_total {"order": "A-17"}', "refunds")
        assert left["output"] == 'The tool said: {"paid":20.25}'
