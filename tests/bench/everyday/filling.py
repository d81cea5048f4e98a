"""A company's configuration. The agent "payments" is the large one, and has one of everything."""

import random

from django.contrib.auth.models import Group
from django.db import connection, transaction

from agents.business.values import Entry, store_values
from agents.knowledge.documents import upload_document
from agents.models import KnowledgeBase, LanguageModel, ObjectKind, StopSwitch
from config.accounts.models import User
from config.core.installation import renew_live_stamp
from evolution.models import EvalCase
from mcp_servers.models import McpServer, Tool
from sessions.models import Run
from skills.catalogue import write_skill
from skills.models import Skill
from tests.bench.everyday import history, inputs
from tests.support import builders
from tests.support.builders import TRUSTED
from tests.support.knowledge import index_all
from tests.support.whole_site import add_one_of_everything

USUAL = {
    "people": 100,
    "groups": 10,
    "servers of 20 tools": 3,
    "agents": 15,
    "skills": 10,
    "documents": 20,
    "business values": 500,
    "runs over 90 days": 2000,
    "waiting approvals": 20,
}
OF_THE_LARGE_AGENT = {"tools": 10, "rules": 10, "versions": 5, "evaluation cases": 50}


def fill(site):
    """Returns the sizes, in words."""
    sizes = {name: site.size(usual) for name, usual in (USUAL | OF_THE_LARGE_AGENT).items()}
    owner = builders.person("owner", "operators", "publishers", is_superuser=True)
    large = add_one_of_everything(owner, address=site.sink.base_url)
    StopSwitch.objects.all().delete()
    Run.objects.update(status=Run.Status.CANCELLED)  # Its one run has no answer.
    builders.person("approver", "treasury")
    builders.change(large.model, api_base=site.model.api_base)
    builders.add_server(site.books.url, "books")
    for number in range(1, sizes["servers of 20 tools"]):
        builders.add_server(site.books.url, f"books{number}")
    with transaction.atomic():
        people = _add_people(sizes["people"], sizes["groups"])
        _add_catalogues(sizes)
        agents = [_add_agent(number, owner) for number in range(1, sizes["agents"])]
        _enlarge(large, sizes)
        history.add_runs([large, *agents], people, sizes["runs over 90 days"])
        history.add_waiting_approvals(large, people, sizes["waiting approvals"])
        renew_live_stamp()
    history.summarise_at_once()
    index_all()
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")
    has, its = (
        ", ".join(f"{sizes[name].both} {name}" for name in names)
        for names in (USUAL, OF_THE_LARGE_AGENT)
    )
    return f"The installation has {has}. Its largest agent has {its}."


def model_and_books():
    return LanguageModel.objects.get(name="main"), McpServer.objects.get(name="books")


def _add_people(count, groups):
    """The first is "requester", who uses the product most."""
    teams = Group.objects.bulk_create(Group(name=f"team{n}") for n in range(groups))
    people = User.objects.bulk_create(User(username=f"person{n}") for n in range(count))
    member = User.groups.through
    member.objects.bulk_create(member(user=each, group=random.choice(teams)) for each in people)
    return [builders.person("requester"), *people]


def _add_catalogues(sizes):
    for number in range(sizes["skills"]):
        write_skill(inputs.skill(f"skill-{number}"), actor=TRUSTED)
    base = KnowledgeBase.objects.get()
    for number in range(sizes["documents"]):
        text = inputs.markdown_document(random.randint(1, 9))
        upload_document(base, f"policy-{number}.md", text.encode(), actor=TRUSTED)
    values = [Entry(f"E{n:05}", inputs.words(3)) for n in range(sizes["business values"])]
    store_values(
        ObjectKind.objects.get(), [Entry("DE01", "Acme"), *values], actor=TRUSTED, origin=""
    )


def _add_agent(number, owner):
    fields = {"owner": owner, "prompt": inputs.sentences(40), "open_to_everyone": number % 3 == 0}
    agent = builders.draft_agent(model_and_books()[0], slug=f"agent{number}", **fields)
    agent.audience_groups.set(random.sample(list(Group.objects.filter(name__startswith="team")), 2))
    agent.skill_bindings.create(skill=random.choice(Skill.objects.all()))
    _add_tools(agent, tools=8, rules=3)
    builders.publish(agent)
    return agent


def _add_tools(agent, tools, rules):
    postings = random.sample(list(Tool.objects.filter(name__startswith="post_")), tools)
    for tool in postings:
        agent.tool_bindings.create(tool=tool)
    for tool in random.choices(postings, k=rules):
        over = ("amount", "gt", random.randrange(100_000))
        builders.add_rule(agent, "before", over, key=tool.key, approvers="treasury")


def _enlarge(agent, sizes):
    _add_tools(agent, sizes["tools"], sizes["rules"])
    for _ in range(sizes["versions"]):
        builders.publish(builders.change(agent, prompt=inputs.sentences(100)))
    builders.change(agent, prompt=f"{agent.prompt}\n{inputs.sentences(3)}")
    EvalCase.objects.bulk_create(
        EvalCase(agent=agent, digest=str(n), data={"input": inputs.sentences(2)})
        for n in range(sizes["evaluation cases"])
    )
