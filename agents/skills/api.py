from django.db.models import Model
from rest_framework import serializers

from agents.api.drafts import DraftParts
from agents.models import SkillBinding
from config.core.serializers import RowSerializer
from skills.models import Skill


class SkillById(serializers.PrimaryKeyRelatedField):
    def use_pk_only_optimization(self) -> bool:
        return False

    def to_internal_value(self, data: object) -> Model:
        if not isinstance(data, int):
            self.fail("incorrect_type", data_type=type(data).__name__)
        return super().to_internal_value(data)


class SkillBindingSerializer(RowSerializer):
    hidden_fields = ("agent",)

    skill = SkillById(queryset=Skill.objects.shown(), help_text="The id of one version of a skill.")
    key = serializers.CharField(source="skill.__str__", read_only=True)

    class Meta:
        model = SkillBinding


class SkillBindings(DraftParts):
    """The skills of an agent's draft."""

    noun = "skill_binding"
    related = ("skill__source",)
    serializer_class = SkillBindingSerializer


urlpatterns = SkillBindings.urls("agents/<slug:slug>/skills", "int")
