"""Knowledge bases. Their content and readers are live; which agent uses which is in a version."""

import uuid
from typing import Any

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

from agents.models.agent import Agent
from agents.models.documents import Edition, Revision
from agents.models.language_model import LanguageModel
from agents.models.owned import OwnedModel, owner_field, owner_group_field
from agents.snapshot import KnowledgePin
from config.accounts.caller import Caller
from config.core.versioned import VersionedModel, history

LOCAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class KnowledgeBases(models.QuerySet["KnowledgeBase"]):
    def with_access(self) -> "KnowledgeBases":
        """With all that `can_be_read_by` looks at."""
        joined = self.select_related("owner_group", "agent__owner_group", "embedding_model")
        lighter = joined.defer("agent__prompt", "agent__standing_notes")
        return lighter.prefetch_related("reader_groups", "agent__audience_groups")


class KnowledgeBase(OwnedModel):
    name = models.SlugField(
        _("name"),
        unique=True,
        help_text=_("Short, such as “policies”. Versions and bundles refer to it, so it is final."),
    )
    description = models.CharField(_("description"), max_length=300, blank=True)

    owner = owner_field("owned_knowledge_bases")
    owner_group = owner_group_field("owned_knowledge_bases")
    agent = models.OneToOneField(
        Agent, models.SET_NULL, null=True, editable=False, related_name="own_knowledge_base"
    )
    """The agent whose bundle brought it. That agent's editors edit it too."""
    follows_agent = models.BooleanField(_("everyone who may use its agent"), default=False)
    open_to_everyone = models.BooleanField(_("everyone who can sign in"), default=False)
    reader_groups = models.ManyToManyField(
        Group, blank=True, related_name="readable_knowledge_bases", verbose_name=_("groups")
    )

    local_embeddings = models.BooleanField(
        _("with the local multilingual model"),
        default=False,
        help_text=_("It is downloaded from Hugging Face on first use. No text leaves the server."),
    )
    embedding_model = models.ForeignKey(
        LanguageModel,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="knowledge_bases",
        verbose_name=_("or with an embedding model"),
        help_text=_("Such as openai/text-embedding-3-small. It is sent every passage and query."),
    )
    content_stamp = models.UUIDField(default=uuid.uuid4, editable=False)
    """Changes with the passages that can be found, so that each process notices."""

    objects = KnowledgeBases.as_manager()

    kept_elsewhere = ("content_stamp",)
    history = history(without=kept_elsewhere)

    class Meta:
        db_table = "ac_knowledge_base"
        ordering = ["name"]
        verbose_name = _("knowledge base")
        verbose_name_plural = _("knowledge bases")

    def __str__(self) -> str:
        return self.name

    @transaction.atomic
    def save(self, **options: Any) -> None:
        super().save(**options)
        outdated = Edition.objects.filter(base=self, is_live=True).exclude(embedder=self.embedder)
        Revision.objects.filter(editions__in=outdated).queue()

    def clean(self) -> None:
        if self.local_embeddings and self.embedding_model:
            raise ValidationError({"embedding_model": _("Choose one model, not both.")})

    @property
    def embedder(self) -> str:
        """Vectors can be compared only if this was the same. Empty for keywords alone."""
        if self.embedding_model:
            return f"{self.embedding_model.name}: {self.embedding_model.model}"
        return LOCAL_EMBEDDER if self.local_embeddings else ""

    @property
    def readers_in_words(self) -> str:
        if self.open_to_everyone:
            return str(_("everyone who can sign in"))
        readers = [str(_("its owners")), *(group.name for group in self.reader_groups.all())]
        if self.follows_agent and self.agent:
            readers.append(_("whoever may use the agent %s") % self.agent)
        return ", ".join(readers)

    def can_be_edited_by(self, caller: Caller) -> bool:
        edits_its_agent = self.agent is not None and self.agent.can_be_edited_by(caller)
        return edits_its_agent or super().can_be_edited_by(caller)

    def can_be_read_by(self, caller: Caller) -> bool:
        is_open, groups = self.open_to_everyone, list(self.reader_groups.all())
        if self.follows_agent and self.agent:
            is_open |= self.agent.open_to_everyone
            groups += self.agent.audience_groups.all()
        is_reader = is_open or any(group.name in caller.groups for group in groups)
        return caller.is_active and (
            is_reader or self.can_be_edited_by(caller) or self._comes_with_a_grant(caller)
        )

    def _comes_with_a_grant(self, caller: Caller) -> bool:
        if not (self.follows_agent and self.agent):
            return False
        granted = self.agent.access_requests.filter(requester=caller.id, state="granted")
        return any(each.is_in_force for each in granted)


class KnowledgeBinding(VersionedModel):
    """It gives nobody access: each search sees only the bases that its caller may read."""

    class Use(models.TextChoices):
        TOOL = "tool", _("The agent searches when it needs to")
        PROMPT = "prompt", _("Passages come with every message")

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="knowledge_bindings")
    base = models.ForeignKey(
        KnowledgeBase, models.PROTECT, related_name="bindings", verbose_name=_("knowledge base")
    )
    use = models.CharField(_("use"), max_length=10, choices=Use, default=Use.TOOL)
    passages = models.PositiveSmallIntegerField(
        _("passages per search"),
        default=5,
        validators=[MinValueValidator(1), MaxValueValidator(20)],
    )

    history = history()

    class Meta:
        db_table = "ac_agent_knowledge"
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["agent", "base"], name="one_binding_per_base")
        ]
        verbose_name = _("knowledge binding")
        verbose_name_plural = _("knowledge bindings")

    def __str__(self) -> str:
        return f"{self.agent.slug}: {self.base}"

    def as_pin(self) -> KnowledgePin:
        values = {"name": self.base.name, "use": self.use, "passages": self.passages}
        return KnowledgePin.model_validate(values)
