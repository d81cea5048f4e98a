"""Every example in the manual is listed here once: it is run, sent or parsed, or says why not."""

import re
import shlex
import subprocess
import sys
import textwrap
import tomllib

import httpx
import pytest
import yaml
from django.core.management import get_commands, load_command_class
from starlette.responses import PlainTextResponse

from agents.bundles.reading import read_bundle
from agents.code import loading
from config.accounts.oidc.provider import read_provider
from mcp_servers.connectors.sql.statements import read_statement
from skills import sources
from skills.finding import find_skills
from skills.models import SkillSource
from tests.docs.manual import DOCS, example, examples, read_page
from tests.docs.terminal import Terminal
from tests.support.environment import ROOT, eventually, free_port, is_listening, require_program
from tests.support.server import Server
from tests.support.starting import own_home
from tests.support.threaded_server import ThreadedServer

# In this order, in one terminal, against the demo.
RUN = [
    "developers/start.md#get-a-token sh",
    "developers/start.md#ask sh",
    "developers/start.md#propose-a-payment sh",
    "developers/start.md#sign-it sh",
    "developers/start.md#follow-the-run sh",
    "developers/api.md#files sh",
    "developers/api.md#ag-ui sh",
    "developers/openai.md#the-openai-compatible-endpoint python",
    "developers/a2a.md#a2a python",
    "developers/bundles.md#bundles sh",
    "developers/bundles.md#importing sh",
    "developers/management.md#editing sh",
    "developers/management.md#bundles sh",
    "developers/management.md#budgets sh",
]
DELIVERY = "developers/webhooks.md#incoming-webhooks python"
MCP_SERVER = "operators/start.md#add-tools python"
SKILL = "operators/skills.md#skills markdown"
SKILL_SOURCE = "developers/code.md#a-source-of-skills python"

# Bodies that the demo must accept.
SENT = {
    "developers/api.md#images-and-output-schemas json": "POST /agents/payments/runs",
    "developers/api.md#forms-buttons-and-cards json": "POST /agents/payments/runs",
    "developers/management.md#the-page json": "PUT /agents/cost-tracing/page",
    "developers/management.md#judges json": "PATCH /agents/cost-tracing/eval-settings",
    "operators/business-objects.md#importing-a-spreadsheet csv": (
        "POST /object-kinds/entity/import?name=list.csv"
    ),
}


def bundle(files):
    least = {"slug": "example", "name": "Example", "model": {"name": "main"}}
    stated = files.get("agent.yaml", "")
    rest = {key: value for key, value in least.items() if not re.search(f"(?m)^{key}:", stated)}
    operations = ("getSupplier", "createPayment")
    company = [{"name": "company", "in": "query"}]
    paths = {f"/{n}": {"post": {"operationId": n, "parameters": company}} for n in operations}
    whole = {"AGENTS.md": "You help.", **files}
    whole["agent.yaml"] = stated + (yaml.dump(rest) if rest else "")
    if "connectors/erp.yaml" in stated:
        whole["connectors/erp.yaml"] = yaml.dump({"openapi": "3.1.0", "paths": paths})
    assert read_bundle({name: text.encode() for name, text in whole.items()}).notices == ()


def agent_yaml(text):
    bundle({"agent.yaml": text})


def rules(text):
    agent_yaml("approval_rules:\n" + textwrap.indent(text, "  "))


def subagent(text):
    tools = "mcp_servers: [{name: ledger, tools: {lookup: {}, balance: {}}}]\n"
    bundle({"agent.yaml": tools, "subagents/checker.md": text})


def cases(text):
    bundle({"evals/core.jsonl": text})


def query(text):
    assert set(read_statement(text, "postgresql").names) == {"caller", "supplier"}


def entry_point(text):
    [group] = tomllib.loads(text)["project"]["entry-points"]
    assert group in (loading.ENTRY_POINT_GROUP, sources.ENTRY_POINT_GROUP)


def commands(text):
    """Each is parsed by its command, and each variable is a setting. Gives the variables."""
    variables = {}
    for line in text.splitlines():
        words = [word for word in shlex.split(line, comments=True) if word != "export"]
        while words and re.match(r"[A-Z_]+=", words[0]):
            variables.update([words.pop(0).split("=", 1)])
        if words and words[:3] != ["uv", "run", "pytest"]:
            name, *arguments = words[3 if words[:3] == ["uv", "run", "manage.py"] else 1 :]
            command = load_command_class(get_commands()[name], name)
            command.create_parser("countersign", name).parse_args(arguments)
    ours = {name for name in variables if name.startswith("COUNTERSIGN_")}
    assert ours <= set(read_page(DOCS / "settings.md").code)
    return variables


def provider(text):
    assert read_provider(commands(text)).mapped_groups == {"treasury", "operators", "publishers"}


# By the product's own parser. What each of these commands does has tests of its own.
PARSED = {
    "../README.md#countersign sh": commands,
    "demo.md#the-demo sh": commands,
    "deploy/README.md#containers sh": commands,
    "deploy/backup.md#backing-up sh": commands,
    "deploy/backup.md#restoring sh": commands,
    "deploy/backup.md#moving-to-postgresql sh": commands,
    "deploy/backup.md#rotating-the-encryption-key sh": commands,
    "deploy/personal-data.md#export sh": commands,
    "deploy/personal-data.md#erasure sh": commands,
    "deploy/sign-in.md#company-accounts sh": provider,
    "deploy/sign-in.md#when-no-administrator-can-sign-in sh": commands,
    "developers/bundles.md#agentyaml yaml": agent_yaml,
    "developers/bundles.md#the-page yaml": agent_yaml,
    "developers/bundles.md#sub-agents markdown": subagent,
    "developers/bundles.md#rest-and-sql-servers yaml": agent_yaml,
    "developers/bundles.md#keys-and-facts yaml": agent_yaml,
    "developers/bundles.md#knowledge yaml": agent_yaml,
    "developers/bundles.md#business-objects yaml": agent_yaml,
    "developers/code.md#a-first-package sh": commands,
    "developers/code.md#a-first-package toml": entry_point,
    "developers/code.md#a-source-of-skills toml": entry_point,
    "developers/tokens.md#tokens-and-service-accounts sh": commands,
    "operators/behaviour.md#memory yaml": agent_yaml,
    "operators/connectors.md#write-a-query sql": query,
    "operators/evaluation.md#importing-and-exporting jsonl": cases,
    "operators/evaluation.md#from-the-command-line sh": commands,
    "operators/payment-runs.md#rules-on-the-total yaml": rules,
    "operators/payment-runs.md#facts yaml": rules,
    "operators/record.md#verifying-it sh": commands,
    "operators/start.md#start sh": commands,
    "operators/tools.md#transports sh": commands,
    "operators/tools.md#rotating-the-signing-key sh": commands,
    "translating.md#changing-a-string sh": commands,
    "users/files.md#formats sh": commands,
}

# These need a server with an extension, or a browser. Those tests take them from the page.
RUN_ELSEWHERE = [
    "developers/code.md#a-first-package python",
    "developers/code.md#middleware python",
    "developers/embedding.md#the-hosts-part html",
    "developers/embedding.md#the-hosts-part python",
]

NOT_RUN = {
    "architecture.md#architecture text": "A diagram.",
    "operators/approvals.md#the-life-of-a-call text": "A diagram.",
    "operators/start.md#add-tools sh": "It starts the server above it, which is run.",
    "operators/budgets.md#at-the-limit http": "An answer, with a made-up budget and time.",
    "developers/a2a.md#approvals json": "An excerpt of an answer.",
    "developers/webhooks.md#run-webhooks json": "What the product sends, with made-up ids.",
    "developers/code.md#the-start-up-check text": "What `serve` prints of made-up faults.",
    "developers/embedding.md#set-it-up sh": "OpenSSL's commands, for another system.",
    "deploy/telemetry.md#metrics yaml": "Prometheus's configuration.",
}
# Nor are those that start tests or benchmarks. test_links.py checks that their files exist.
STARTS_TESTS = re.compile(r"(uv run|pytest|python) .*\btests[/.]|TEST_\w+=")


def test_every_example_is_listed_once():
    own_tests = [DELIVERY, MCP_SERVER, SKILL, SKILL_SOURCE]
    listed = [*RUN, *SENT, *PARSED, *RUN_ELSEWHERE, *NOT_RUN, *own_tests]
    found = [name for name, each in examples().items() if not STARTS_TESTS.search(each.text)]
    others = [path for path in ROOT.glob("tests/*/*.py") if path.parent.name != "docs"]
    their_text = "".join(path.read_text("utf-8") for path in others)

    assert sorted(listed) == sorted(found)
    assert [name for name in RUN_ELSEWHERE if name not in their_text] == []
    assert {name for name, each in examples().items() if each.output} <= {*RUN, DELIVERY}


@pytest.mark.parametrize("name", PARSED)
def test_the_product_reads(name):
    PARSED[name](example(name))


def test_the_source_of_skills_fetches_the_skill():
    class Site(ThreadedServer):
        def application(self):
            return PlainTextResponse(example(SKILL))

    exec(example(SKILL_SOURCE), module := {})
    (site := Site()).start()
    try:
        fetched = module["SingleFile"]().fetch(SkillSource(url=site.base_url, trusted=True))
    finally:
        site.stop(wait=False)

    [skill] = find_skills(fetched.files, root_name="other").skills
    assert skill.name == "month-end-accruals"


@pytest.fixture
def sample_mcp_server():
    def is_ready():
        assert process.poll() is None
        return is_listening(port)

    port, text = free_port(), example(MCP_SERVER)
    assert "port=8001" in text
    with subprocess.Popen([sys.executable, "-c", text.replace("8001", str(port))]) as process:
        try:
            eventually(is_ready, timeout=120)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


@pytest.mark.long
@pytest.mark.timeout(600)
def test_the_examples_work_against_the_demo(tmp_path, sample_mcp_server):
    for program in ("bash", "curl", "jq"):
        require_program(program)
    home, manual = own_home(tmp_path / "home"), examples()
    with Server(tmp_path / "serve.log", "--demo", env=home) as server:
        terminal = Terminal(tmp_path, server, home)
        for name in RUN:
            terminal.run(manual[name])

        def send(call, **body):
            method, path = call.split()
            headers = {"Authorization": f"Bearer {terminal.env['ADMIN']}", "If-Match": "*"}
            options = {"headers": headers, "timeout": 60, "trust_env": False, "verify": False}
            answer = httpx.request(method, terminal.env["API"] + path, **options, **body)
            assert answer.is_success, f"{call}: {answer.text}"
            return answer.json()

        send("POST /object-kinds", json={"name": "entity", "label": "Entity"})
        for name, call in SENT.items():
            send(call, content=manual[name].text)

        trigger = {"name": "Invoices", "kind": "webhook", "message": "Check this invoice."}
        hook = send("POST /agents/payments/triggers", json=trigger)
        assert hook["url"].startswith(server.url)
        terminal.env |= {"TRIGGER_URL": hook["url"], "TRIGGER_SECRET": hook["secret"]}
        terminal.run(manual[DELIVERY])

        send("POST /servers", json={"name": "sample", "url": sample_mcp_server})
        tools = send("GET /servers/sample/tools")["results"]
        assert {tool["name"] for tool in tools} == {"balance", "pay"}
    assert "Traceback" not in server.output
