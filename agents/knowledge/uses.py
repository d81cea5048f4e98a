"""Where knowledge bases are used."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents.models import KnowledgeBase, KnowledgeBinding
from agents.uses import releases_that
from config.core.console.uses import describes_use_by, finds_uses_of


@describes_use_by(KnowledgeBinding)
def _binding(binding: KnowledgeBinding) -> str:
    return _("The draft of %s") % binding.agent.slug


@describes_use_by(KnowledgeBase)
def _base(base: KnowledgeBase) -> str:
    return _("The knowledge base %s") % base


@finds_uses_of(KnowledgeBase)
def _needing_base(base: KnowledgeBase) -> Iterator[str]:
    return releases_that(lambda s: any(pin.name == base.name for pin in s.knowledge), base.name)
