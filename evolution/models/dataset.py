import re
import unicodedata

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import Agent
from config.core import exact_json
from config.core.fields import ExactJSONField, OutsideTextField
from evolution.evaluation.shapes import CaseContent
from sessions.models import Run


def _bare(text: str) -> str:
    """Less capitals, punctuation and spacing. A gap between digits stays: 1.50 is not 150."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    words = "".join(" " if unicodedata.category(c)[0] == "P" else c for c in folded).split()
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words))


class EvalCase(models.Model):
    """A request that an agent should handle well, and how to tell whether it did."""

    class Tier(models.TextChoices):
        CORE = "core", _("Core")
        EXTENDED = "extended", _("Extended")
        HIDDEN = "hidden", _("Hidden")

    class Origin(models.TextChoices):
        TYPED = "typed", _("Typed in")
        RUN = "run", _("From a run")
        SAMPLE = "sample", _("Sampled")
        IMPORT = "import", _("Imported")
        BUNDLE = "bundle", _("From the bundle")

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="eval_cases")
    tier = models.CharField(_("tier"), max_length=10, choices=Tier, default=Tier.EXTENDED)
    data = ExactJSONField()
    """A CaseContent. Set it through `content`."""
    digest = models.CharField(max_length=64)
    request_digest = models.CharField(max_length=64, default="")
    """Of what is asked. No request is both in the hidden tier and in a visible one."""
    skill = models.CharField(_("skill"), max_length=100, blank=True)
    intent = OutsideTextField(_("intent"), blank=True)
    origin = models.CharField(_("origin"), max_length=10, choices=Origin, default=Origin.TYPED)
    source_run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="eval_cases")
    """If set, the case shows a person's conversation."""
    renewed_at = models.DateTimeField(_("added or changed"), default=timezone.now)

    class Meta:
        ordering = ["pk"]
        verbose_name = _("case")
        verbose_name_plural = _("cases")

    def __str__(self) -> str:
        return f"case {self.pk}"

    @property
    def content(self) -> CaseContent:
        return CaseContent.model_validate(self.data)

    @content.setter
    def content(self, content: CaseContent) -> None:
        self.data = content.model_dump(exclude_defaults=True)
        self.digest = exact_json.digest(self.data)
        said = [*(each.content for each in content.history), content.input]
        asked = [[_bare(text) for text in said], [f.get("id") for f in content.files]]
        self.request_digest = exact_json.digest(asked)
