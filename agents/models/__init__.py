from agents.models.access import AccessRequest, ToolRestriction
from agents.models.agent import Agent, ToolBinding
from agents.models.alert import Alert
from agents.models.budget import Budget, BudgetWarning, Meter, Overhead
from agents.models.business import Declaration, ObjectKind, ObjectValue
from agents.models.code_source import CodeSource
from agents.models.component import PageComponent
from agents.models.documents import Document, Edition, Passage, Revision, RevisionTable, VectorBatch
from agents.models.embedding import EmbeddedVisit, Embedding, EmbeddingHost, SpentHostToken
from agents.models.knowledge import KnowledgeBase, KnowledgeBinding
from agents.models.language_model import LanguageModel, ModelRedirect
from agents.models.review import ReviewRequest
from agents.models.rules import ApprovalRule, Cap, CatalogueRule
from agents.models.skill_binding import PinnedSkill, SkillBinding
from agents.models.stop_switch import StopSwitch
from agents.models.subagent import Subagent
from agents.models.value_choices import AgentScope, ObjectGrant
from agents.models.value_source import ValueSource, ValueSync
from agents.models.version import AgentVersion, PinnedTool
from agents.models.webhook import Webhook

__all__ = [
    "AccessRequest",
    "Agent",
    "AgentScope",
    "AgentVersion",
    "Alert",
    "ApprovalRule",
    "Budget",
    "BudgetWarning",
    "Cap",
    "CatalogueRule",
    "CodeSource",
    "Declaration",
    "Document",
    "Edition",
    "EmbeddedVisit",
    "Embedding",
    "EmbeddingHost",
    "KnowledgeBase",
    "KnowledgeBinding",
    "LanguageModel",
    "Meter",
    "ModelRedirect",
    "ObjectGrant",
    "ObjectKind",
    "ObjectValue",
    "Overhead",
    "PageComponent",
    "Passage",
    "PinnedSkill",
    "PinnedTool",
    "ReviewRequest",
    "Revision",
    "RevisionTable",
    "SkillBinding",
    "SpentHostToken",
    "StopSwitch",
    "Subagent",
    "ToolBinding",
    "ToolRestriction",
    "ValueSource",
    "ValueSync",
    "VectorBatch",
    "Webhook",
]
