"""When an earlier result still says what a snapshot makes of a case."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from agents.business.prompts import with_values
from agents.compiled import compile_snapshot
from agents.live import live_agent, live_tool
from agents.llm.routes import live_route
from agents.models import Agent, AgentVersion, KnowledgeBase, ObjectKind
from agents.pages.components import Form
from agents.skills.pins import pinned_rows
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.core import exact_json
from config.core.chunks import in_chunks
from config.core.installation import read_live_stamp
from evolution.models import CaseResult, EvalCase

NOT_SEEN_BY_A_RUN = {"name", "description", "starter_prompts", "requires_review"}
MARKING_EDITION = 2
"""Raise it when checks or replay change their meaning, so that no older result is reused."""


@dataclass(frozen=True, slots=True)
class Conditions:
    """All that an answer depends on, but for its case."""

    common: str
    skills: dict[str, str]

    def key_of(self, case: EvalCase) -> str:
        is_core = case.tier == EvalCase.Tier.CORE
        skills = self.skills if is_core else self.skills.get(case.skill)
        return exact_json.digest([self.common, case.digest, skills or None])

    def reusable(self, cases: Sequence[EvalCase]) -> dict[int, CaseResult]:
        """The newest for each case that has one, by its id. A run that failed is made again."""
        found = {}
        for chunk in in_chunks(cases):
            some = {case.pk: case for case in chunk}
            keys = {pk: self.key_of(case) for pk, case in some.items()}
            earlier = CaseResult.objects.filter(case__in=some, key__in=keys.values(), error="")
            for result in earlier.order_by("pk"):
                has_same_skills = result.skills.items() <= self.skills.items()
                if has_same_skills and result.key == keys[result.case_id]:
                    result.case = some[result.case_id]
                    found[result.case_id] = result
        return found


def conditions_of(agent: Agent, snapshot: Snapshot, caller: Caller) -> Conditions:
    stamp = read_live_stamp()
    own = snapshot.model_dump(exclude={"skills", "page", *NOT_SEEN_BY_A_RUN})
    # Of the page, the model meets only the forms that it may ask for.
    if forms := [each for each in snapshot.page if isinstance(each, Form) and each.agent_may_ask]:
        own["forms"] = [form.model_dump(exclude={"area"}) for form in forms]
    team = list(with_subagents(agent.slug, snapshot))
    live = [_live_part(slug, member, caller, stamp) for slug, member in team]
    skills, *of_subagents = [_skills(member) for _slug, member in team]
    return Conditions(
        exact_json.digest([MARKING_EDITION, own, sorted(skills), of_subagents, live]), skills
    )


def with_subagents(slug: str, snapshot: Snapshot) -> Iterator[tuple[str, Snapshot]]:
    yield slug, snapshot
    for pin in snapshot.subagents:
        versions = AgentVersion.objects.filter(agent__slug=pin.agent, number=pin.version)
        if pin.agent and (version := versions.first()):
            yield from with_subagents(pin.agent, version.snapshot)


def _skills(snapshot: Snapshot) -> dict[str, str]:
    rows = pinned_rows(snapshot.skills)
    return {
        pin.name: exact_json.digest(
            [pin.digest, pin.description, pin in rows and rows[pin].enabled]
        )
        for pin in snapshot.skills
    }


def _live_part(slug: str, snapshot: Snapshot, caller: Caller, stamp: uuid.UUID) -> list[Any]:
    agent, model = live_agent(stamp, slug), live_route(stamp, snapshot.model.name)
    assert agent
    assert caller.id
    compiled = with_values(
        compile_snapshot(snapshot.model_copy(update={"skills": ()})),
        stamp,
        agent_id=agent.id,
        user_id=caller.id,
    )
    bases = KnowledgeBase.objects.filter(name__in=[pin.name for pin in snapshot.knowledge])
    knowledge = bases.order_by("name").values_list("name", "content_stamp", "revision")
    lookups = [spec.tool for pin in snapshot.tools for spec in live_tool(stamp, pin.key).lookups]
    keys = [*(pin.key for pin in snapshot.tools), *lookups]
    rights = [caller.username, sorted(caller.groups), caller.is_superuser]
    return [
        [model.origin, model.body, model.must_call_a_tool, model.parallel_tool_calls],
        compiled.system_prompt,
        [agent.stop_reason, agent.admits(caller)],
        {kind: sorted(codes) for kind, codes in agent.scopes.items()},
        [list(map(str, base)) for base in knowledge],
        [_tool(key, stamp) for key in keys],
        [live_tool(stamp, key).admits(caller) for key in keys],
        _values() if any(live_tool(stamp, key).declared for key in keys) else None,
        rights if keys or snapshot.knowledge or snapshot.middleware else None,
    ]


def _tool(key: str, stamp: uuid.UUID) -> list[Any]:
    tool = live_tool(stamp, key)
    return [
        [tool.endpoint.address, str(tool.effect), tool.definition_hash, tool.accepted_hash],
        [tool.is_offered, tool.stop_reason, tool.business_key],
        [rule.model_dump() for rule in tool.catalogue_rules],
        [spec.model_dump() for spec in tool.lookups],
        [[each.path, each.kind.name] for each in tool.declared],
    ]


def _values() -> list[str]:
    return [
        str(s) for s in ObjectKind.objects.order_by("pk").values_list("values_stamp", flat=True)
    ]
