from agents.models.agent import Agent, ToolBinding
from agents.models.code_source import CodeSource
from agents.models.language_model import LanguageModel, ModelRedirect
from agents.models.review import ReviewRequest
from agents.models.rules import ApprovalRule, Cap, CatalogueRule
from agents.models.stop_switch import StopSwitch
from agents.models.version import AgentVersion, PinnedTool
from agents.models.webhook import Webhook

__all__ = [
    "Agent",
    "AgentVersion",
    "ApprovalRule",
    "Cap",
    "CatalogueRule",
    "CodeSource",
    "LanguageModel",
    "ModelRedirect",
    "PinnedTool",
    "ReviewRequest",
    "StopSwitch",
    "ToolBinding",
    "Webhook",
]
