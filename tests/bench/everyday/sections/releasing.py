"""Publishing, rolling back, exporting and importing, over REST."""

import io
import zipfile
from itertools import count

import yaml

from agents.models import Agent, Revision
from mcp_servers.models import Tool
from tests.bench.everyday import inputs
from tests.support import builders
from tests.support.environment import eventually


def measure(site):
    client, agent = site.api("owner"), Agent.objects.get(slug="payments")
    first = builders.change(agent, requires_review=False).current_version.number
    numbers = count(first + 1)

    def publish():
        builders.change(agent, prompt=inputs.sentences(100))
        assert client.post("/agents/payments/publish", json={}).json() == {"version": next(numbers)}

    site.clock.repeat("Publish the largest agent", publish, 3)
    earlier = count(first)

    def roll_back():
        wanted = {"version": next(earlier)}
        assert client.post("/agents/payments/rollback", json=wanted).json() == wanted

    site.clock.repeat("Roll it back", roll_back, 3)

    tools, skills, documents = site.size(10), site.size(5), site.size(10)
    archive = _bundle(tools, skills, documents)
    about = f"{tools.both} tools and rules, {skills.both} skills, {documents.both} documents"

    def upload(archive):
        headers = {"Content-Type": "application/zip"}
        answer = client.post("/bundles", content=archive, headers=headers)
        assert answer.status_code == 200, answer.text
        return answer.json()["changes"]

    with site.clock.once(f"Import a bundle of {about}"):
        assert upload(archive)
    with site.clock.once("Index its documents"):
        eventually(lambda: not Revision.objects.filter(is_indexed=False).exists(), 600)
    with site.clock.once("Export it"):
        exported = client.get("/agents/imported/bundle").raise_for_status().content
    assert len(zipfile.ZipFile(io.BytesIO(exported)).namelist()) > skills + documents
    with site.clock.once("Import it again, unchanged"):
        assert upload(exported) == []


def _bundle(tools, skills, documents):
    postings, servers = Tool.objects.filter(name__startswith="post_")[:tools], {}
    for tool in postings:
        servers.setdefault(tool.server.name, {})[tool.name] = {}
    over = [{"field": "amount", "op": "gt", "value": 1000}]
    agent = {
        "slug": "imported",
        "name": "Imported",
        "model": {"name": "main"},
        "mcp_servers": [{"name": name, "tools": bound} for name, bound in servers.items()],
        "approval_rules": [{"tool": t.key, "when": over, "mode": "before"} for t in postings],
    }
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("AGENTS.md", inputs.sentences(100))
        archive.writestr("agent.yaml", yaml.safe_dump(agent))
        for number in range(skills):
            archive.writestr(f"skills/own-{number}/SKILL.md", inputs.skill(f"own-{number}"))
        for number in range(documents):
            archive.writestr(f"knowledge/{number}.md", inputs.markdown_document(3))
    return saved.getvalue()
