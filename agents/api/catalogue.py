"""What integrators own: models, and the rules that bind every agent."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from agents.api.drafts import ApprovalRuleSerializer, require_listed
from agents.checks import rule_problems
from agents.models import CatalogueRule, LanguageModel
from agents.rules.sign_off import Mode
from config.accounts.resources import Resource
from config.core.serializers import SecretHolderSerializer


class LanguageModelSerializer(SecretHolderSerializer):
    final_fields = ("name",)
    shown_fields = ("listing",)

    class Meta:
        model = LanguageModel


class CatalogueRuleSerializer(ApprovalRuleSerializer):
    class Meta:
        model = CatalogueRule

    def check(self, row: CatalogueRule, changed: Mapping[str, Any]) -> None:
        """No publishing follows, so its checks are made here."""
        require_listed(row, changed)
        if changed.get("mode") == Mode.NONE:
            raise ValidationError({"mode": _("A catalogue rule can only demand more.")})
        if problems := list(rule_problems(row.as_rule(), row.tool.input_schema)):
            raise ValidationError(problems)


class LanguageModels(Resource):
    """The models that agents can use. A change takes effect at once."""

    noun = "model"
    serializer_class = LanguageModelSerializer
    lookup_field = "name"


class CatalogueRules(Resource):
    """Rules that bind every agent that uses the tool, from the next call."""

    noun = "catalogue_rule"
    serializer_class = CatalogueRuleSerializer
    lookup_field = "id"
    related = ("tool__server",)
