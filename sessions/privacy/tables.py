"""What this package and those below it hold of a person."""

from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount
from django.contrib.admin.models import LogEntry

from agents import models as agents
from config.accounts.models import ApiToken, RunWebhook, SignInLink, User
from config.accounts.sign_in_models import CompanyAccount, SecondFactor
from gray_release.models import Release
from mcp_servers.models import OAuthRecord
from sessions import models as sessions
from sessions.privacy.holdings import Fate, holds, names_people
from skills.models import SkillSource

REMOVED, REVOKED, KEPT = Fate.REMOVED, Fate.REVOKED, Fate.KEPT

# The account
holds("groups", User.groups.through, "user", REVOKED, "group__name")
holds("permissions", User.user_permissions.through, "user", REVOKED, "permission__codename")
holds("tokens", ApiToken, "user", REMOVED, "name scopes agents created_at expires_at revoked_at")
holds("tokens-issued", ApiToken, "issued_by", KEPT, "created_at")
holds("sign-in-links", SignInLink, "user", REMOVED, "purpose expires_at used_at")
holds("company-accounts", CompanyAccount, "user", REMOVED, "issuer subject claimed_name seen_at")
holds("two-step-sign-in", SecondFactor, "user", REMOVED, "confirmed_at")
holds("library-addresses", EmailAddress, "user", REMOVED, "email")
holds("library-identities", SocialAccount, "user", REMOVED, "provider uid")
holds("run-webhook", RunWebhook, "user", REMOVED, "id")
holds("connections", OAuthRecord, "user", REMOVED, "server_name kind expires_at")
holds("embedded-visits", agents.EmbeddedVisit, "user", REMOVED, "origin language time_zone")
holds("console-actions", LogEntry, "user", REMOVED, "action_time")

# Their use of agents. Conversations, calls and files have more than a row: see `exporting`.
holds("conversations", sessions.Session, "user", KEPT, "id agent__slug title created_at deleted_at")
holds("runs", sessions.Run, "user", KEPT, "id session status started_at idempotency_key")
holds(
    "usage", sessions.RunSummary, "user", KEPT, "run outcome input_tokens output_tokens cost rating"
)
holds("tools-used", sessions.RunTool, "user", REMOVED, "run tool")
holds("agents-used", sessions.LastUse, "user", KEPT, "agent__slug")
holds("calls", sessions.ToolCall, "requester", KEPT, "")
holds("files", sessions.UserFile, "owner", REMOVED, "id name size created_at")
holds("feedback", sessions.Feedback, "run__user", REMOVED, "run liked reason rating given_at")
holds(
    "memory",
    sessions.UserMemory,
    "profile__user",
    REMOVED,
    "profile__agent__slug field text origin said_at",
)
holds("memory-settings", sessions.MemoryProfile, "user", REMOVED, "agent__slug enabled")
holds("triggers", sessions.Trigger, "acts_as", REMOVED, "agent__slug name kind message cron")
holds("trigger-firings", sessions.Firing, "user", KEPT, "trigger source at reason run")

# Their part in what others did
holds("signatures", sessions.Signature, "user", KEPT, "call call__tool approves reason signed_at")
holds("outcomes-recorded", sessions.ToolCall, "recorded_by", KEPT, "id tool state")

# Access and configuration
holds("scope-grants", agents.ObjectGrant, "user", REVOKED, "kind__name codes created_at")
holds(
    "access-requests",
    agents.AccessRequest,
    "requester",
    REVOKED,
    "title codes reason requested_at state answer granted_codes ends_at",
)
holds(
    "restricted-tools",
    agents.ToolRestriction.people.through,
    "user",
    REVOKED,
    "toolrestriction__tool__name",
)
holds("budgets", agents.Budget, "user", REMOVED, "name agent__slug amount measure period")
holds("budget-use", agents.Meter, "user", REMOVED, "series runs tokens nanodollars")
holds("budget-warnings", agents.BudgetWarning, "user", REMOVED, "budget__name occasion")
holds("agents-owned", agents.Agent, "owner", KEPT, "slug name")
holds("knowledge-bases-owned", agents.KnowledgeBase, "owner", KEPT, "name")
holds("object-kinds-owned", agents.ObjectKind, "owner", KEPT, "name")
holds("skill-sources-owned", SkillSource, "owner", KEPT, "name")
holds("value-sources", agents.ValueSource, "runs_as", KEPT, "kind__name")
holds("review-requests", agents.ReviewRequest, "requested_by", KEPT, "agent__slug note state")

names_people(agents.Alert, "title", "evidence")
names_people(agents.ReviewRequest, "gray")
names_people(agents.ValueSync, "error")
names_people(Release, "settings")
