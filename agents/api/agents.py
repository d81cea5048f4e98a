from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from drf_spectacular.utils import (
    PolymorphicProxySerializer,
    extend_schema,
    extend_schema_field,
    inline_serializer,
)
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents.behaviour import Behaviour, Compaction, Memory
from agents.live import published_agents, usable_agent
from agents.models import Agent
from agents.publishing import lock_as_editor
from config.accounts.caller import Caller
from config.accounts.resources import Resource
from config.accounts.roles import OPERATORS, ROLES
from config.core.api import answers, paginate
from config.core.checking import validate
from config.core.errors import NotFound
from config.core.installation import read_live_stamp
from config.core.serializers import RowSerializer


class BehaviourField(serializers.Field):
    """It is read with its defaults filled in, and written whole."""

    def to_internal_value(self, data: Any) -> Any:
        name = str(self.field_name)
        return validate(Behaviour, {name: data}).stated()[name]

    def to_representation(self, value: Any) -> Any:
        name = str(self.field_name)
        return Behaviour.model_validate({name: value}).model_dump()[name]


@extend_schema_field(Compaction)  # type: ignore[arg-type]
class CompactionField(BehaviourField):
    pass


@extend_schema_field(Memory)  # type: ignore[arg-type]
class MemoryField(BehaviourField):
    pass


@extend_schema_field({"type": "array", "items": {"type": "string"}})
class NamesField(BehaviourField):
    pass


class AgentSerializer(RowSerializer):
    """An agent's draft, and who may use and edit it."""

    final_fields = ("slug",)

    compaction = CompactionField(required=False)
    memory = MemoryField(required=False)
    masking = NamesField(required=False, help_text="Of `card`, `bank_account` and `id_number`.")
    middleware = NamesField(required=False)
    version = serializers.IntegerField(
        source="current_version.number", read_only=True, allow_null=True, help_text="The live one."
    )

    class Meta:
        model = Agent

    def check(self, row: Agent, changed: Mapping[str, Any]) -> None:
        if changed.get("owner") and not Caller.of(row.owner).has_role(OPERATORS):
            raise ValidationError({"owner": _("Choose an active operator.")})
        if changed.keys() & {"owner", "owner_group"} and not (row.owner or row.owner_group):
            raise ValidationError({"owner": _("Choose an owner or an owning group.")})


class UsableAgentSerializer(serializers.Serializer):
    """What a person without a role sees: the published name and description."""

    slug = serializers.SlugField()
    name = serializers.CharField()
    description = serializers.CharField()


def _either(*, many: bool) -> PolymorphicProxySerializer:
    shapes: list[Any] = [AgentSerializer, UsableAgentSerializer]
    return PolymorphicProxySerializer(
        component_name="VisibleAgent",
        serializers=shapes,
        resource_type_field_name=None,
        many=many or None,
    )


_PAGE = {"results": _either(many=True), "next": serializers.URLField(allow_null=True)}
_WITH_VERSION = Agent.objects.select_related("current_version").only("slug", "current_version")


class Agents(Resource):
    """Agents. A person without a role can only read those that they may use."""

    noun = "agent"
    serializer_class = AgentSerializer
    lookup_field = "slug"

    def check_permissions(self, request: Request) -> None:
        if request.method != "GET":
            super().check_permissions(request)

    def get_queryset(self) -> Any:
        return super().get_queryset().defer("current_version__content")

    def new_row(self) -> Agent:
        return Agent(owner_id=self.caller.id)

    def authorise(self, row: Agent) -> None:
        if row.pk:
            lock_as_editor(row.pk, self.caller)

    @extend_schema(responses=answers(inline_serializer("VisibleAgentPage", _PAGE)))
    def list(self, request: Request, **path: Any) -> Response:
        if self.caller.has_role(*ROLES):
            return super().list(request)
        live = published_agents(read_live_stamp())
        usable = [agent.slug for agent in live if agent.admits(self.caller)]
        rows = _WITH_VERSION.filter(slug__in=usable)
        return paginate(request, rows, ordering=["slug"], present=_as_published)

    @extend_schema(responses=answers(_either(many=False)))
    def retrieve(self, request: Request, **path: Any) -> Response:
        if self.caller.has_role(*ROLES):
            return super().retrieve(request)
        agent = usable_agent(read_live_stamp(), path["slug"], self.caller)
        return Response(_as_published(_WITH_VERSION.get(slug=agent.slug)))


def _as_published(agent: Agent) -> dict[str, str]:
    assert agent.current_version
    content = agent.current_version.content
    return {"slug": agent.slug, "name": content["name"], "description": content["description"]}


def named_agent(slug: str, caller: Caller) -> Agent:
    """Every role may look at every agent."""
    caller.require_role(*ROLES)
    agent = Agent.objects.filter(slug=slug).select_related("current_version").first()
    if agent is None:
        raise NotFound(_("There is no agent “%s”.") % slug)
    return agent
