import uuid
from decimal import Decimal

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import agents.llm.extras
import agents.models.documents
import agents.models.embedding
import agents.models.language_model
import agents.output_schemas
import config.core.fields
import config.core.guard
import config.core.public_keys
import config.core.validators
from config.core.first_migration import FirstMigration


class Migration(FirstMigration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("core", "0001_initial"),
        ("mcp_servers", "0001_initial"),
        ("skills", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="SpentHostToken",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("spent_at", models.DateTimeField(auto_now_add=True, db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                (
                    "slug",
                    models.SlugField(
                        help_text="Part of its addresses, so it is final.",
                        unique=True,
                        verbose_name="short name",
                    ),
                ),
                (
                    "description",
                    models.CharField(
                        blank=True,
                        help_text="Shown to people in the chat.",
                        max_length=300,
                        verbose_name="description",
                    ),
                ),
                (
                    "prompt",
                    models.TextField(
                        help_text="What the agent is for and how it should work, in plain words.",
                        max_length=200000,
                        verbose_name="instructions",
                    ),
                ),
                (
                    "standing_notes",
                    models.TextField(
                        blank=True,
                        help_text="Facts that the agent should know in every conversation.",
                        max_length=200000,
                        verbose_name="standing notes",
                    ),
                ),
                (
                    "starter_prompts",
                    models.TextField(
                        blank=True,
                        help_text="One per line. A new conversation offers them.",
                        max_length=4000,
                        verbose_name="suggested questions",
                    ),
                ),
                (
                    "output_schema",
                    config.core.fields.ExactJSONField(
                        blank=True,
                        help_text="For an agent that programs call: every answer is then JSON of this shape.",
                        null=True,
                        validators=[agents.output_schemas.validate_output_schema],
                        verbose_name="JSON Schema of the answer",
                    ),
                ),
                (
                    "temperature",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2),
                        ],
                        verbose_name="temperature",
                    ),
                ),
                (
                    "top_p",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1),
                        ],
                        verbose_name="top p",
                    ),
                ),
                (
                    "max_tokens",
                    models.PositiveIntegerField(
                        default=8192,
                        help_text="The most that the model may write in one step.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="tokens per step",
                    ),
                ),
                (
                    "max_steps",
                    models.PositiveIntegerField(
                        default=20,
                        help_text="How often the model may be asked in answer to one message.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(200),
                        ],
                        verbose_name="steps per run",
                    ),
                ),
                (
                    "timeout_seconds",
                    models.PositiveIntegerField(
                        default=600,
                        help_text="Time spent waiting for a person does not count.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(86400),
                        ],
                        verbose_name="seconds per run",
                    ),
                ),
                (
                    "calculator",
                    models.BooleanField(
                        default=False,
                        help_text="The model can have figures computed exactly. With a spreadsheet it always can.",
                        verbose_name="calculator",
                    ),
                ),
                (
                    "plan_mode",
                    models.BooleanField(
                        default=False,
                        help_text="It can only read until the user accepts its plan.",
                        verbose_name="plan mode",
                    ),
                ),
                (
                    "compaction",
                    config.core.fields.ExactJSONField(
                        blank=True, default=dict, verbose_name="compaction"
                    ),
                ),
                (
                    "memory",
                    config.core.fields.ExactJSONField(
                        blank=True, default=dict, verbose_name="memory"
                    ),
                ),
                (
                    "masking",
                    config.core.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="masking"
                    ),
                ),
                (
                    "middleware",
                    config.core.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="middleware"
                    ),
                ),
                (
                    "requires_review",
                    models.BooleanField(
                        default=False,
                        help_text="A change that loosens approval is reviewed in any case.",
                        verbose_name="a second person reviews each version",
                    ),
                ),
                (
                    "open_to_everyone",
                    models.BooleanField(default=False, verbose_name="everyone who can sign in"),
                ),
                (
                    "requestable",
                    models.BooleanField(
                        default=False,
                        help_text="Everyone then sees its name and description in the chat. Its editors decide.",
                        verbose_name="others may ask for access",
                    ),
                ),
                (
                    "audience_groups",
                    models.ManyToManyField(
                        blank=True,
                        related_name="usable_agents",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="owned_agents",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="owner",
                    ),
                ),
                (
                    "owner_group",
                    models.ForeignKey(
                        blank=True,
                        help_text="Operators in this group can edit the agent too.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="owned_agents",
                        to="auth.group",
                        verbose_name="owning group",
                    ),
                ),
            ],
            options={
                "verbose_name": "agent",
                "verbose_name_plural": "agents",
                "db_table": "ac_agent_config",
                "ordering": ["name", "slug"],
            },
        ),
        migrations.CreateModel(
            name="AgentVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField(verbose_name="version")),
                ("content", config.core.fields.ExactJSONField()),
                ("digest", models.CharField(max_length=64)),
                ("note", models.CharField(blank=True, max_length=500, verbose_name="note")),
                ("published_by", models.CharField(max_length=200, verbose_name="published by")),
                ("published_at", models.DateTimeField(auto_now_add=True, verbose_name="published")),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="agents.agent",
                        verbose_name="agent",
                    ),
                ),
            ],
            options={
                "verbose_name": "version",
                "verbose_name_plural": "versions",
                "db_table": "ac_agent_publish_record",
                "ordering": ["-pk"],
            },
        ),
        migrations.AddField(
            model_name="agent",
            name="current_version",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="agents.agentversion",
            ),
        ),
        migrations.CreateModel(
            name="ApprovalRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("none", "Run at once"),
                            ("after", "Run, then review the result"),
                            ("before", "Approve first"),
                            ("deny", "Deny"),
                        ],
                        default="before",
                        max_length=10,
                        verbose_name="approval",
                    ),
                ),
                (
                    "quorum",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                        verbose_name="signatures needed",
                    ),
                ),
                (
                    "expires_in_minutes",
                    models.PositiveIntegerField(
                        default=4320,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(129600),
                        ],
                        verbose_name="expires after (minutes)",
                    ),
                ),
                (
                    "escalate_after_minutes",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Half of the time to expiry, if left empty.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="escalate after (minutes)",
                    ),
                ),
                (
                    "conditions",
                    config.core.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="when"
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        blank=True,
                        help_text="Shown to approvers. For a denial, the agent passes it on.",
                        max_length=300,
                        verbose_name="reason",
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="approval_rules",
                        to="agents.agent",
                    ),
                ),
                (
                    "approvers",
                    models.ForeignKey(
                        blank=True,
                        help_text="With no group, the person who asked confirms.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="auth.group",
                        verbose_name="approver group",
                    ),
                ),
                (
                    "escalate_to",
                    models.ForeignKey(
                        blank=True,
                        help_text="A second group that may sign instead, once the request has waited.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="auth.group",
                        verbose_name="escalate to",
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="mcp_servers.tool",
                        verbose_name="tool",
                    ),
                ),
            ],
            options={
                "verbose_name": "approval rule",
                "verbose_name_plural": "approval rules",
                "db_table": "ac_agent_hitl_rule",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Budget",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "name",
                    models.CharField(
                        help_text="People see it when they are refused.",
                        max_length=80,
                        unique=True,
                        verbose_name="name",
                    ),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("everyone", "Each person, by default"),
                            ("members", "Each member of a group"),
                            ("user", "One person"),
                            ("group", "A group, shared"),
                            ("agent", "An agent, shared"),
                            ("site", "The whole site, shared"),
                        ],
                        help_text="A person's own budget replaces their groups', and those replace the default.",
                        max_length=10,
                        verbose_name="applies to",
                    ),
                ),
                (
                    "amount",
                    models.DecimalField(
                        decimal_places=2,
                        max_digits=15,
                        validators=[
                            django.core.validators.MinValueValidator(Decimal("0.01")),
                            django.core.validators.MaxValueValidator(1000000000000),
                        ],
                        verbose_name="limit",
                    ),
                ),
                (
                    "measure",
                    models.CharField(
                        choices=[("dollars", "dollars"), ("tokens", "tokens"), ("runs", "runs")],
                        default="dollars",
                        max_length=10,
                        verbose_name="counted in",
                    ),
                ),
                (
                    "period",
                    models.CharField(
                        choices=[("month", "a month"), ("day", "a day"), ("minute", "a minute")],
                        default="month",
                        help_text="Days and months begin at midnight in the site's time zone.",
                        max_length=10,
                        verbose_name="period",
                    ),
                ),
                (
                    "editors_may_change",
                    models.BooleanField(
                        default=False, editable=False, verbose_name="editors may change"
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        help_text="For people and groups: leave it empty to count their use of every agent.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="budgets",
                        to="agents.agent",
                        verbose_name="agent",
                    ),
                ),
                (
                    "group",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="budgets",
                        to="auth.group",
                        verbose_name="group",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="budgets",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="person",
                    ),
                ),
            ],
            options={
                "verbose_name": "budget",
                "verbose_name_plural": "budgets",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Cap",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "field",
                    models.CharField(
                        blank=True,
                        help_text="Leave empty to count calls.",
                        max_length=200,
                        verbose_name="add up",
                    ),
                ),
                (
                    "per_day",
                    models.DecimalField(
                        decimal_places=2,
                        max_digits=15,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="at most per day",
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="caps",
                        to="agents.agent",
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="mcp_servers.tool",
                        verbose_name="tool",
                    ),
                ),
            ],
            options={
                "verbose_name": "daily cap",
                "verbose_name_plural": "daily caps",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="CatalogueRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("none", "Run at once"),
                            ("after", "Run, then review the result"),
                            ("before", "Approve first"),
                            ("deny", "Deny"),
                        ],
                        default="before",
                        max_length=10,
                        verbose_name="approval",
                    ),
                ),
                (
                    "quorum",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                        verbose_name="signatures needed",
                    ),
                ),
                (
                    "expires_in_minutes",
                    models.PositiveIntegerField(
                        default=4320,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(129600),
                        ],
                        verbose_name="expires after (minutes)",
                    ),
                ),
                (
                    "escalate_after_minutes",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Half of the time to expiry, if left empty.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="escalate after (minutes)",
                    ),
                ),
                (
                    "conditions",
                    config.core.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="when"
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        blank=True,
                        help_text="Shown to approvers. For a denial, the agent passes it on.",
                        max_length=300,
                        verbose_name="reason",
                    ),
                ),
                (
                    "approvers",
                    models.ForeignKey(
                        blank=True,
                        help_text="With no group, the person who asked confirms.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="auth.group",
                        verbose_name="approver group",
                    ),
                ),
                (
                    "escalate_to",
                    models.ForeignKey(
                        blank=True,
                        help_text="A second group that may sign instead, once the request has waited.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="auth.group",
                        verbose_name="escalate to",
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="mcp_servers.tool",
                        verbose_name="tool",
                    ),
                ),
            ],
            options={
                "verbose_name": "catalogue rule",
                "verbose_name_plural": "catalogue rules",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="CodeSource",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("package", models.TextField()),
                ("digest", models.CharField(max_length=64)),
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="code_source",
                        to="agents.agent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="EmbeddingHost",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "name",
                    models.SlugField(
                        help_text="Its tokens give this as their issuer, so it is final.",
                        unique=True,
                        verbose_name="name",
                    ),
                ),
                (
                    "public_keys",
                    models.TextField(
                        help_text="In PEM form; list two while you change keys. Whoever holds a private key can chat, and confirm requests, as any of the people below.",
                        max_length=8000,
                        validators=[config.core.public_keys.validate_public_keys],
                        verbose_name="public keys",
                    ),
                ),
                (
                    "signs_in_everyone",
                    models.BooleanField(
                        default=False, verbose_name="it may sign in people of any group"
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Administrators are never signed in this way.",
                        related_name="embedding_hosts",
                        to="auth.group",
                        verbose_name="groups that it may sign in",
                    ),
                ),
            ],
            options={
                "verbose_name": "embedding host",
                "verbose_name_plural": "embedding hosts",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "origins",
                    models.TextField(
                        blank=True,
                        help_text="One per line, like https://erp.example.com. Only these can show the chat.",
                        max_length=4000,
                        validators=[agents.models.embedding.validate_origins],
                        verbose_name="origins",
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="embedding",
                        to="agents.agent",
                    ),
                ),
                (
                    "host",
                    models.ForeignKey(
                        help_text="The system that says who its user is. An administrator registers it.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="embeddings",
                        to="agents.embeddinghost",
                        verbose_name="host",
                    ),
                ),
            ],
            options={
                "verbose_name": "embedding",
                "verbose_name_plural": "embeddings",
            },
        ),
        migrations.CreateModel(
            name="EmbeddedVisit",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("origin", models.TextField()),
                ("key_fingerprint", models.CharField(max_length=64)),
                ("language", models.CharField(blank=True, max_length=20)),
                ("time_zone", models.CharField(blank=True, max_length=64)),
                ("expires_at", models.DateTimeField(db_index=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "embedding",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="visits",
                        to="agents.embedding",
                    ),
                ),
                (
                    "host",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents.embeddinghost",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HistoricalApprovalRule",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("none", "Run at once"),
                            ("after", "Run, then review the result"),
                            ("before", "Approve first"),
                            ("deny", "Deny"),
                        ],
                        default="before",
                        max_length=10,
                        verbose_name="approval",
                    ),
                ),
                (
                    "quorum",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                        verbose_name="signatures needed",
                    ),
                ),
                (
                    "expires_in_minutes",
                    models.PositiveIntegerField(
                        default=4320,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(129600),
                        ],
                        verbose_name="expires after (minutes)",
                    ),
                ),
                (
                    "escalate_after_minutes",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Half of the time to expiry, if left empty.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="escalate after (minutes)",
                    ),
                ),
                (
                    "conditions",
                    config.core.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="when"
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        blank=True,
                        help_text="Shown to approvers. For a denial, the agent passes it on.",
                        max_length=300,
                        verbose_name="reason",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "approvers",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="With no group, the person who asked confirms.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="auth.group",
                        verbose_name="approver group",
                    ),
                ),
                (
                    "escalate_to",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="A second group that may sign instead, once the request has waited.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="auth.group",
                        verbose_name="escalate to",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="mcp_servers.tool",
                        verbose_name="tool",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical approval rule",
                "verbose_name_plural": "historical approval rules",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalBudget",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "name",
                    models.CharField(
                        db_index=True,
                        help_text="People see it when they are refused.",
                        max_length=80,
                        verbose_name="name",
                    ),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("everyone", "Each person, by default"),
                            ("members", "Each member of a group"),
                            ("user", "One person"),
                            ("group", "A group, shared"),
                            ("agent", "An agent, shared"),
                            ("site", "The whole site, shared"),
                        ],
                        help_text="A person's own budget replaces their groups', and those replace the default.",
                        max_length=10,
                        verbose_name="applies to",
                    ),
                ),
                (
                    "amount",
                    models.DecimalField(
                        decimal_places=2,
                        max_digits=15,
                        validators=[
                            django.core.validators.MinValueValidator(Decimal("0.01")),
                            django.core.validators.MaxValueValidator(1000000000000),
                        ],
                        verbose_name="limit",
                    ),
                ),
                (
                    "measure",
                    models.CharField(
                        choices=[("dollars", "dollars"), ("tokens", "tokens"), ("runs", "runs")],
                        default="dollars",
                        max_length=10,
                        verbose_name="counted in",
                    ),
                ),
                (
                    "period",
                    models.CharField(
                        choices=[("month", "a month"), ("day", "a day"), ("minute", "a minute")],
                        default="month",
                        help_text="Days and months begin at midnight in the site's time zone.",
                        max_length=10,
                        verbose_name="period",
                    ),
                ),
                (
                    "editors_may_change",
                    models.BooleanField(
                        default=False, editable=False, verbose_name="editors may change"
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="For people and groups: leave it empty to count their use of every agent.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.agent",
                        verbose_name="agent",
                    ),
                ),
                (
                    "group",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="auth.group",
                        verbose_name="group",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="person",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical budget",
                "verbose_name_plural": "historical budgets",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalCap",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "field",
                    models.CharField(
                        blank=True,
                        help_text="Leave empty to count calls.",
                        max_length=200,
                        verbose_name="add up",
                    ),
                ),
                (
                    "per_day",
                    models.DecimalField(
                        decimal_places=2,
                        max_digits=15,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="at most per day",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="mcp_servers.tool",
                        verbose_name="tool",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical daily cap",
                "verbose_name_plural": "historical daily caps",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalCatalogueRule",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("none", "Run at once"),
                            ("after", "Run, then review the result"),
                            ("before", "Approve first"),
                            ("deny", "Deny"),
                        ],
                        default="before",
                        max_length=10,
                        verbose_name="approval",
                    ),
                ),
                (
                    "quorum",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                        verbose_name="signatures needed",
                    ),
                ),
                (
                    "expires_in_minutes",
                    models.PositiveIntegerField(
                        default=4320,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(129600),
                        ],
                        verbose_name="expires after (minutes)",
                    ),
                ),
                (
                    "escalate_after_minutes",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Half of the time to expiry, if left empty.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="escalate after (minutes)",
                    ),
                ),
                (
                    "conditions",
                    config.core.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="when"
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        blank=True,
                        help_text="Shown to approvers. For a denial, the agent passes it on.",
                        max_length=300,
                        verbose_name="reason",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "approvers",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="With no group, the person who asked confirms.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="auth.group",
                        verbose_name="approver group",
                    ),
                ),
                (
                    "escalate_to",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="A second group that may sign instead, once the request has waited.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="auth.group",
                        verbose_name="escalate to",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="mcp_servers.tool",
                        verbose_name="tool",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical catalogue rule",
                "verbose_name_plural": "historical catalogue rules",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalEmbedding",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "origins",
                    models.TextField(
                        blank=True,
                        help_text="One per line, like https://erp.example.com. Only these can show the chat.",
                        max_length=4000,
                        validators=[agents.models.embedding.validate_origins],
                        verbose_name="origins",
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "host",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="The system that says who its user is. An administrator registers it.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.embeddinghost",
                        verbose_name="host",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical embedding",
                "verbose_name_plural": "historical embeddings",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalEmbeddingHost",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "name",
                    models.SlugField(
                        help_text="Its tokens give this as their issuer, so it is final.",
                        verbose_name="name",
                    ),
                ),
                (
                    "public_keys",
                    models.TextField(
                        help_text="In PEM form; list two while you change keys. Whoever holds a private key can chat, and confirm requests, as any of the people below.",
                        max_length=8000,
                        validators=[config.core.public_keys.validate_public_keys],
                        verbose_name="public keys",
                    ),
                ),
                (
                    "signs_in_everyone",
                    models.BooleanField(
                        default=False, verbose_name="it may sign in people of any group"
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical embedding host",
                "verbose_name_plural": "historical embedding hosts",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalObjectKind",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "label",
                    models.CharField(
                        help_text="Such as “Supplier”.", max_length=100, verbose_name="label"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        db_index=True,
                        help_text="Such as “settlement_entity”. Instructions refer to it, so it is final.",
                        max_length=50,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[a-z][a-z0-9_]{0,49}\\Z",
                                "Use small letters, digits and _, as in cost_centre.",
                            )
                        ],
                        verbose_name="short name",
                    ),
                ),
                (
                    "description",
                    models.CharField(blank=True, max_length=300, verbose_name="description"),
                ),
                (
                    "restricted",
                    models.BooleanField(
                        default=True,
                        help_text="Turn it off for plain vocabulary, such as invoice types.",
                        verbose_name="people need a grant to use its values",
                    ),
                ),
                (
                    "requestable",
                    models.BooleanField(
                        default=False,
                        help_text="Everyone then sees its label and description. Its owners decide.",
                        verbose_name="people may ask for values",
                    ),
                ),
                (
                    "lists_values",
                    models.BooleanField(
                        default=False,
                        help_text="Otherwise they type the codes, and are not told whether these exist.",
                        verbose_name="show its values to people who ask",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="owner",
                    ),
                ),
                (
                    "owner_group",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="Operators in this group can edit it too.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="auth.group",
                        verbose_name="owning group",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical kind of business object",
                "verbose_name_plural": "historical business objects",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalPageComponent",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("name", models.CharField(max_length=40, verbose_name="short name")),
                ("position", models.PositiveSmallIntegerField(verbose_name="position")),
                ("settings", config.core.fields.ExactJSONField(verbose_name="settings")),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical page component",
                "verbose_name_plural": "historical page components",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalSkillBinding",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "skill",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="skills.skill",
                        verbose_name="skill",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical skill",
                "verbose_name_plural": "historical skills",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalSubagent",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("name", models.SlugField(verbose_name="short name")),
                (
                    "description",
                    models.CharField(
                        help_text="Tells the agent when to hand work over.",
                        max_length=1000,
                        verbose_name="what it is for",
                    ),
                ),
                (
                    "prompt",
                    models.TextField(blank=True, max_length=200000, verbose_name="instructions"),
                ),
                (
                    "tools",
                    config.core.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="tools"
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "published",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.agent",
                        verbose_name="published agent",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical sub-agent",
                "verbose_name_plural": "historical sub-agents",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalToolBinding",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "quorum",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                        verbose_name="signatures needed",
                    ),
                ),
                (
                    "expires_in_minutes",
                    models.PositiveIntegerField(
                        default=4320,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(129600),
                        ],
                        verbose_name="expires after (minutes)",
                    ),
                ),
                (
                    "escalate_after_minutes",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Half of the time to expiry, if left empty.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="escalate after (minutes)",
                    ),
                ),
                (
                    "mode",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "By the tool's effect"),
                            ("none", "Run at once"),
                            ("after", "Run, then review the result"),
                            ("before", "Approve first"),
                            ("deny", "Deny"),
                        ],
                        max_length=10,
                        verbose_name="approval",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "approvers",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="With no group, the person who asked confirms.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="auth.group",
                        verbose_name="approver group",
                    ),
                ),
                (
                    "escalate_to",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="A second group that may sign instead, once the request has waited.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="auth.group",
                        verbose_name="escalate to",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="mcp_servers.tool",
                        verbose_name="tool",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical tool",
                "verbose_name_plural": "historical tools",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalToolRestriction",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "requestable",
                    models.BooleanField(
                        default=False,
                        help_text="Integrators decide.",
                        verbose_name="others may ask for access",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="mcp_servers.tool",
                        verbose_name="tool",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical restricted tool",
                "verbose_name_plural": "historical restricted tools",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalWebhook",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical webhook",
                "verbose_name_plural": "historical webhooks",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="KnowledgeBase",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "name",
                    models.SlugField(
                        help_text="Short, such as “policies”. Versions and bundles refer to it, so it is final.",
                        unique=True,
                        verbose_name="name",
                    ),
                ),
                (
                    "description",
                    models.CharField(blank=True, max_length=300, verbose_name="description"),
                ),
                (
                    "follows_agent",
                    models.BooleanField(
                        default=False, verbose_name="everyone who may use its agent"
                    ),
                ),
                (
                    "open_to_everyone",
                    models.BooleanField(default=False, verbose_name="everyone who can sign in"),
                ),
                (
                    "local_embeddings",
                    models.BooleanField(
                        default=False,
                        help_text="It is downloaded from Hugging Face on first use. No text leaves the server.",
                        verbose_name="with the local multilingual model",
                    ),
                ),
                ("content_stamp", models.UUIDField(default=uuid.uuid4, editable=False)),
                (
                    "agent",
                    models.OneToOneField(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="own_knowledge_base",
                        to="agents.agent",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="owned_knowledge_bases",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="owner",
                    ),
                ),
                (
                    "owner_group",
                    models.ForeignKey(
                        blank=True,
                        help_text="Operators in this group can edit it too.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="owned_knowledge_bases",
                        to="auth.group",
                        verbose_name="owning group",
                    ),
                ),
                (
                    "reader_groups",
                    models.ManyToManyField(
                        blank=True,
                        related_name="readable_knowledge_bases",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
            ],
            options={
                "verbose_name": "knowledge base",
                "verbose_name_plural": "knowledge bases",
                "db_table": "ac_knowledge_base",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalKnowledgeBinding",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "use",
                    models.CharField(
                        choices=[
                            ("tool", "The agent searches when it needs to"),
                            ("prompt", "Passages come with every message"),
                        ],
                        default="tool",
                        max_length=10,
                        verbose_name="use",
                    ),
                ),
                (
                    "passages",
                    models.PositiveSmallIntegerField(
                        default=5,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                        verbose_name="passages per search",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "base",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.knowledgebase",
                        verbose_name="knowledge base",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical knowledge binding",
                "verbose_name_plural": "historical knowledge bindings",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Edition",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("retrying", "Retrying"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0, verbose_name="attempts")),
                (
                    "due_at",
                    models.DateTimeField(
                        db_index=True,
                        default=django.utils.timezone.now,
                        null=True,
                        verbose_name="next attempt",
                    ),
                ),
                ("heard_at", models.DateTimeField(editable=False, null=True)),
                (
                    "error",
                    config.core.fields.OutsideTextField(blank=True, verbose_name="last error"),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("embedder", models.CharField(blank=True, max_length=300)),
                ("passage_count", models.PositiveIntegerField(null=True)),
                ("is_live", models.BooleanField(default=False)),
                (
                    "base",
                    models.ForeignKey(
                        null=True,
                        on_delete=agents.models.documents.retire,
                        related_name="editions",
                        to="agents.knowledgebase",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Document",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="name")),
                ("last_number", models.PositiveIntegerField(default=0)),
                (
                    "base",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="documents",
                        to="agents.knowledgebase",
                    ),
                ),
            ],
            options={
                "verbose_name": "document",
                "verbose_name_plural": "documents",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="KnowledgeBinding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "use",
                    models.CharField(
                        choices=[
                            ("tool", "The agent searches when it needs to"),
                            ("prompt", "Passages come with every message"),
                        ],
                        default="tool",
                        max_length=10,
                        verbose_name="use",
                    ),
                ),
                (
                    "passages",
                    models.PositiveSmallIntegerField(
                        default=5,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                        verbose_name="passages per search",
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="knowledge_bindings",
                        to="agents.agent",
                    ),
                ),
                (
                    "base",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="bindings",
                        to="agents.knowledgebase",
                        verbose_name="knowledge base",
                    ),
                ),
            ],
            options={
                "verbose_name": "knowledge binding",
                "verbose_name_plural": "knowledge bindings",
                "db_table": "ac_agent_knowledge",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="LanguageModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "name",
                    models.SlugField(
                        help_text="Short, such as “main”. Versions and bundles refer to it, so it is final.",
                        unique=True,
                        verbose_name="name",
                    ),
                ),
                (
                    "model",
                    models.CharField(
                        help_text="Such as openai/gpt-5.5. For any OpenAI-compatible server, use openai/NAME.",
                        max_length=200,
                        validators=[agents.models.language_model.validate_provider],
                        verbose_name="provider and model",
                    ),
                ),
                (
                    "api_base",
                    models.CharField(
                        blank=True,
                        help_text="Leave empty for the provider's own. Otherwise it usually ends in /v1.",
                        max_length=500,
                        validators=[
                            config.core.validators.validate_http_address,
                            agents.models.language_model.validate_base_address,
                        ],
                        verbose_name="address",
                    ),
                ),
                (
                    "api_key",
                    config.core.fields.SecretField(
                        blank=True,
                        validators=[config.core.validators.validate_header_value],
                        verbose_name="API key",
                    ),
                ),
                (
                    "api_key_env",
                    models.CharField(
                        blank=True,
                        max_length=100,
                        validators=[agents.models.language_model.validate_key_variable],
                        verbose_name="or the key's environment variable",
                    ),
                ),
                (
                    "extra_headers",
                    config.core.fields.SecretField(
                        blank=True,
                        help_text='A JSON object, such as {"api-key": "…"}. It is kept secret.',
                        validators=[agents.llm.extras.validate_extra_headers],
                        verbose_name="extra headers",
                    ),
                ),
                (
                    "extra_query",
                    config.core.fields.SecretField(
                        blank=True,
                        help_text='A JSON object, such as {"api-version": "2024-10-21"}. It is kept secret.',
                        validators=[agents.llm.extras.validate_extra_query],
                        verbose_name="extra query",
                    ),
                ),
                (
                    "extra_body",
                    config.core.fields.ExactJSONField(
                        blank=True,
                        help_text='A JSON object, such as {"reasoning_effort": "low"}. Put no key here.',
                        null=True,
                        validators=[agents.llm.extras.validate_extra_body],
                        verbose_name="extra body",
                    ),
                ),
                (
                    "timeout_seconds",
                    models.PositiveIntegerField(
                        default=120,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                        verbose_name="seconds to the first token",
                    ),
                ),
                (
                    "stall_seconds",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Leave empty for the same as to the first.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                        verbose_name="seconds between tokens",
                    ),
                ),
                (
                    "total_seconds",
                    models.PositiveIntegerField(
                        default=600,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                        verbose_name="seconds for a whole answer",
                    ),
                ),
                (
                    "retries",
                    models.PositiveSmallIntegerField(
                        default=2,
                        help_text="After a passing failure, such as a rate limit or a lost connection.",
                        validators=[django.core.validators.MaxValueValidator(10)],
                        verbose_name="retries",
                    ),
                ),
                (
                    "tool_choice",
                    models.CharField(
                        choices=[
                            ("auto", "The model decides"),
                            ("required", "It must call a tool before it answers"),
                        ],
                        default="auto",
                        max_length=10,
                        verbose_name="tool choice",
                    ),
                ),
                (
                    "parallel_tool_calls",
                    models.BooleanField(default=True, verbose_name="several tool calls at once"),
                ),
                (
                    "prompt_caching",
                    models.CharField(
                        choices=[
                            ("auto", "Mark the prompt for Claude models"),
                            ("always", "Always mark the prompt"),
                            ("never", "Never mark the prompt"),
                        ],
                        default="auto",
                        help_text="Claude caches only what a request marks. Most other models need no marks.",
                        max_length=10,
                        verbose_name="prompt caching",
                    ),
                ),
                (
                    "input_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="price per million input tokens",
                    ),
                ),
                (
                    "cached_input_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="price per million tokens read from the cache",
                    ),
                ),
                (
                    "cache_write_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="price per million tokens written to the cache",
                    ),
                ),
                (
                    "output_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="price per million output tokens",
                    ),
                ),
                (
                    "context_window",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                        verbose_name="context window in tokens",
                    ),
                ),
                ("listing", config.core.fields.ExactJSONField(default=dict, editable=False)),
                (
                    "fallback",
                    models.ForeignKey(
                        blank=True,
                        help_text="It is sent the conversation when this model fails. Its own fallback is next.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="stands_in_for",
                        to="agents.languagemodel",
                        verbose_name="fallback",
                    ),
                ),
            ],
            options={
                "verbose_name": "model",
                "verbose_name_plural": "models",
                "db_table": "ac_model",
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="knowledgebase",
            name="embedding_model",
            field=models.ForeignKey(
                blank=True,
                help_text="Such as openai/text-embedding-3-small. It is sent every passage and query.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="knowledge_bases",
                to="agents.languagemodel",
                verbose_name="or with an embedding model",
            ),
        ),
        migrations.CreateModel(
            name="HistoricalLanguageModel",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "name",
                    models.SlugField(
                        help_text="Short, such as “main”. Versions and bundles refer to it, so it is final.",
                        verbose_name="name",
                    ),
                ),
                (
                    "model",
                    models.CharField(
                        help_text="Such as openai/gpt-5.5. For any OpenAI-compatible server, use openai/NAME.",
                        max_length=200,
                        validators=[agents.models.language_model.validate_provider],
                        verbose_name="provider and model",
                    ),
                ),
                (
                    "api_base",
                    models.CharField(
                        blank=True,
                        help_text="Leave empty for the provider's own. Otherwise it usually ends in /v1.",
                        max_length=500,
                        validators=[
                            config.core.validators.validate_http_address,
                            agents.models.language_model.validate_base_address,
                        ],
                        verbose_name="address",
                    ),
                ),
                (
                    "api_key_env",
                    models.CharField(
                        blank=True,
                        max_length=100,
                        validators=[agents.models.language_model.validate_key_variable],
                        verbose_name="or the key's environment variable",
                    ),
                ),
                (
                    "extra_body",
                    config.core.fields.ExactJSONField(
                        blank=True,
                        help_text='A JSON object, such as {"reasoning_effort": "low"}. Put no key here.',
                        null=True,
                        validators=[agents.llm.extras.validate_extra_body],
                        verbose_name="extra body",
                    ),
                ),
                (
                    "timeout_seconds",
                    models.PositiveIntegerField(
                        default=120,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                        verbose_name="seconds to the first token",
                    ),
                ),
                (
                    "stall_seconds",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Leave empty for the same as to the first.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                        verbose_name="seconds between tokens",
                    ),
                ),
                (
                    "total_seconds",
                    models.PositiveIntegerField(
                        default=600,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                        verbose_name="seconds for a whole answer",
                    ),
                ),
                (
                    "retries",
                    models.PositiveSmallIntegerField(
                        default=2,
                        help_text="After a passing failure, such as a rate limit or a lost connection.",
                        validators=[django.core.validators.MaxValueValidator(10)],
                        verbose_name="retries",
                    ),
                ),
                (
                    "tool_choice",
                    models.CharField(
                        choices=[
                            ("auto", "The model decides"),
                            ("required", "It must call a tool before it answers"),
                        ],
                        default="auto",
                        max_length=10,
                        verbose_name="tool choice",
                    ),
                ),
                (
                    "parallel_tool_calls",
                    models.BooleanField(default=True, verbose_name="several tool calls at once"),
                ),
                (
                    "prompt_caching",
                    models.CharField(
                        choices=[
                            ("auto", "Mark the prompt for Claude models"),
                            ("always", "Always mark the prompt"),
                            ("never", "Never mark the prompt"),
                        ],
                        default="auto",
                        help_text="Claude caches only what a request marks. Most other models need no marks.",
                        max_length=10,
                        verbose_name="prompt caching",
                    ),
                ),
                (
                    "input_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="price per million input tokens",
                    ),
                ),
                (
                    "cached_input_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="price per million tokens read from the cache",
                    ),
                ),
                (
                    "cache_write_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="price per million tokens written to the cache",
                    ),
                ),
                (
                    "output_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="price per million output tokens",
                    ),
                ),
                (
                    "context_window",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                        verbose_name="context window in tokens",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "fallback",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="It is sent the conversation when this model fails. Its own fallback is next.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.languagemodel",
                        verbose_name="fallback",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical model",
                "verbose_name_plural": "historical models",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalKnowledgeBase",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "name",
                    models.SlugField(
                        help_text="Short, such as “policies”. Versions and bundles refer to it, so it is final.",
                        verbose_name="name",
                    ),
                ),
                (
                    "description",
                    models.CharField(blank=True, max_length=300, verbose_name="description"),
                ),
                (
                    "follows_agent",
                    models.BooleanField(
                        default=False, verbose_name="everyone who may use its agent"
                    ),
                ),
                (
                    "open_to_everyone",
                    models.BooleanField(default=False, verbose_name="everyone who can sign in"),
                ),
                (
                    "local_embeddings",
                    models.BooleanField(
                        default=False,
                        help_text="It is downloaded from Hugging Face on first use. No text leaves the server.",
                        verbose_name="with the local multilingual model",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="owner",
                    ),
                ),
                (
                    "owner_group",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="Operators in this group can edit it too.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="auth.group",
                        verbose_name="owning group",
                    ),
                ),
                (
                    "embedding_model",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="Such as openai/text-embedding-3-small. It is sent every passage and query.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.languagemodel",
                        verbose_name="or with an embedding model",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical knowledge base",
                "verbose_name_plural": "historical knowledge bases",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalAgent",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                (
                    "slug",
                    models.SlugField(
                        help_text="Part of its addresses, so it is final.",
                        verbose_name="short name",
                    ),
                ),
                (
                    "description",
                    models.CharField(
                        blank=True,
                        help_text="Shown to people in the chat.",
                        max_length=300,
                        verbose_name="description",
                    ),
                ),
                (
                    "prompt",
                    models.TextField(
                        help_text="What the agent is for and how it should work, in plain words.",
                        max_length=200000,
                        verbose_name="instructions",
                    ),
                ),
                (
                    "standing_notes",
                    models.TextField(
                        blank=True,
                        help_text="Facts that the agent should know in every conversation.",
                        max_length=200000,
                        verbose_name="standing notes",
                    ),
                ),
                (
                    "starter_prompts",
                    models.TextField(
                        blank=True,
                        help_text="One per line. A new conversation offers them.",
                        max_length=4000,
                        verbose_name="suggested questions",
                    ),
                ),
                (
                    "output_schema",
                    config.core.fields.ExactJSONField(
                        blank=True,
                        help_text="For an agent that programs call: every answer is then JSON of this shape.",
                        null=True,
                        validators=[agents.output_schemas.validate_output_schema],
                        verbose_name="JSON Schema of the answer",
                    ),
                ),
                (
                    "temperature",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2),
                        ],
                        verbose_name="temperature",
                    ),
                ),
                (
                    "top_p",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1),
                        ],
                        verbose_name="top p",
                    ),
                ),
                (
                    "max_tokens",
                    models.PositiveIntegerField(
                        default=8192,
                        help_text="The most that the model may write in one step.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="tokens per step",
                    ),
                ),
                (
                    "max_steps",
                    models.PositiveIntegerField(
                        default=20,
                        help_text="How often the model may be asked in answer to one message.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(200),
                        ],
                        verbose_name="steps per run",
                    ),
                ),
                (
                    "timeout_seconds",
                    models.PositiveIntegerField(
                        default=600,
                        help_text="Time spent waiting for a person does not count.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(86400),
                        ],
                        verbose_name="seconds per run",
                    ),
                ),
                (
                    "calculator",
                    models.BooleanField(
                        default=False,
                        help_text="The model can have figures computed exactly. With a spreadsheet it always can.",
                        verbose_name="calculator",
                    ),
                ),
                (
                    "plan_mode",
                    models.BooleanField(
                        default=False,
                        help_text="It can only read until the user accepts its plan.",
                        verbose_name="plan mode",
                    ),
                ),
                (
                    "compaction",
                    config.core.fields.ExactJSONField(
                        blank=True, default=dict, verbose_name="compaction"
                    ),
                ),
                (
                    "memory",
                    config.core.fields.ExactJSONField(
                        blank=True, default=dict, verbose_name="memory"
                    ),
                ),
                (
                    "masking",
                    config.core.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="masking"
                    ),
                ),
                (
                    "middleware",
                    config.core.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="middleware"
                    ),
                ),
                (
                    "requires_review",
                    models.BooleanField(
                        default=False,
                        help_text="A change that loosens approval is reviewed in any case.",
                        verbose_name="a second person reviews each version",
                    ),
                ),
                (
                    "open_to_everyone",
                    models.BooleanField(default=False, verbose_name="everyone who can sign in"),
                ),
                (
                    "requestable",
                    models.BooleanField(
                        default=False,
                        help_text="Everyone then sees its name and description in the chat. Its editors decide.",
                        verbose_name="others may ask for access",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="owner",
                    ),
                ),
                (
                    "owner_group",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="Operators in this group can edit the agent too.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="auth.group",
                        verbose_name="owning group",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.languagemodel",
                        verbose_name="model",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical agent",
                "verbose_name_plural": "historical agents",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.AddField(
            model_name="agentversion",
            name="model",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="versions",
                to="agents.languagemodel",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="model",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="agents",
                to="agents.languagemodel",
                verbose_name="model",
            ),
        ),
        migrations.CreateModel(
            name="Meter",
            fields=[
                ("key", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("series", models.CharField(db_index=True, max_length=80)),
                ("period_number", models.BigIntegerField()),
                ("runs", models.BigIntegerField()),
                ("tokens", models.BigIntegerField()),
                ("nanodollars", models.BigIntegerField()),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ModelRedirect",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.CharField(max_length=300, verbose_name="reason")),
                ("set_by", models.CharField(max_length=150)),
                ("set_at", models.DateTimeField(auto_now_add=True)),
                (
                    "model",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="redirect",
                        to="agents.languagemodel",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="redirects_here",
                        to="agents.languagemodel",
                    ),
                ),
            ],
            options={
                "verbose_name": "redirect",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ObjectKind",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "label",
                    models.CharField(
                        help_text="Such as “Supplier”.", max_length=100, verbose_name="label"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="Such as “settlement_entity”. Instructions refer to it, so it is final.",
                        max_length=50,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[a-z][a-z0-9_]{0,49}\\Z",
                                "Use small letters, digits and _, as in cost_centre.",
                            )
                        ],
                        verbose_name="short name",
                    ),
                ),
                (
                    "description",
                    models.CharField(blank=True, max_length=300, verbose_name="description"),
                ),
                (
                    "restricted",
                    models.BooleanField(
                        default=True,
                        help_text="Turn it off for plain vocabulary, such as invoice types.",
                        verbose_name="people need a grant to use its values",
                    ),
                ),
                (
                    "requestable",
                    models.BooleanField(
                        default=False,
                        help_text="Everyone then sees its label and description. Its owners decide.",
                        verbose_name="people may ask for values",
                    ),
                ),
                (
                    "lists_values",
                    models.BooleanField(
                        default=False,
                        help_text="Otherwise they type the codes, and are not told whether these exist.",
                        verbose_name="show its values to people who ask",
                    ),
                ),
                ("values_stamp", models.UUIDField(default=uuid.uuid4, editable=False)),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="owned_object_kinds",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="owner",
                    ),
                ),
                (
                    "owner_group",
                    models.ForeignKey(
                        blank=True,
                        help_text="Operators in this group can edit it too.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="owned_object_kinds",
                        to="auth.group",
                        verbose_name="owning group",
                    ),
                ),
            ],
            options={
                "verbose_name": "kind of business object",
                "verbose_name_plural": "business objects",
                "ordering": ["label", "name"],
            },
        ),
        migrations.CreateModel(
            name="ObjectGrant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "codes",
                    config.core.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="values"
                    ),
                ),
                (
                    "all_values",
                    models.BooleanField(default=False, verbose_name="all values, future ones too"),
                ),
                (
                    "group",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="object_grants",
                        to="auth.group",
                        verbose_name="group",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="object_grants",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="person",
                    ),
                ),
                (
                    "kind",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
                        to="agents.objectkind",
                        verbose_name="kind",
                    ),
                ),
            ],
            options={
                "verbose_name": "grant",
                "verbose_name_plural": "grants",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalValueSource",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "arguments",
                    config.core.fields.ExactJSONField(
                        blank=True, default=dict, verbose_name="arguments"
                    ),
                ),
                (
                    "rows_path",
                    models.CharField(
                        blank=True,
                        help_text="Such as data.suppliers. Needed only if the answer holds several lists.",
                        max_length=200,
                        verbose_name="list in the answer",
                    ),
                ),
                (
                    "code_field",
                    models.CharField(
                        default="code", max_length=200, verbose_name="field of the code"
                    ),
                ),
                (
                    "label_field",
                    models.CharField(blank=True, max_length=200, verbose_name="field of the label"),
                ),
                (
                    "active_field",
                    models.CharField(
                        blank=True,
                        max_length=200,
                        verbose_name="field that says whether it is active",
                    ),
                ),
                (
                    "every_minutes",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="1440 is daily. Empty: only when someone asks.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(5),
                            django.core.validators.MaxValueValidator(44640),
                        ],
                        verbose_name="minutes between syncs",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "runs_as",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="runs as",
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="mcp_servers.tool",
                        verbose_name="read tool",
                    ),
                ),
                (
                    "kind",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.objectkind",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical source of values",
                "verbose_name_plural": "historical sources of values",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalObjectGrant",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "codes",
                    config.core.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="values"
                    ),
                ),
                (
                    "all_values",
                    models.BooleanField(default=False, verbose_name="all values, future ones too"),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "group",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="auth.group",
                        verbose_name="group",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="person",
                    ),
                ),
                (
                    "kind",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.objectkind",
                        verbose_name="kind",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical grant",
                "verbose_name_plural": "historical grants",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalDeclaration",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("path", models.CharField(max_length=300, verbose_name="argument")),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="mcp_servers.tool",
                        verbose_name="tool",
                    ),
                ),
                (
                    "kind",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.objectkind",
                        verbose_name="kind",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical declared argument",
                "verbose_name_plural": "historical declared arguments",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalAgentScope",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "codes",
                    config.core.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="values"
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "kind",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.objectkind",
                        verbose_name="kind",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical scope",
                "verbose_name_plural": "historical scopes",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Declaration",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                ("path", models.CharField(max_length=300, verbose_name="argument")),
                (
                    "tool",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="declarations",
                        to="mcp_servers.tool",
                        verbose_name="tool",
                    ),
                ),
                (
                    "kind",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="declarations",
                        to="agents.objectkind",
                        verbose_name="kind",
                    ),
                ),
            ],
            options={
                "verbose_name": "declared argument",
                "verbose_name_plural": "declared arguments",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="AgentScope",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "codes",
                    config.core.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="values"
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scopes",
                        to="agents.agent",
                    ),
                ),
                (
                    "kind",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="scopes",
                        to="agents.objectkind",
                        verbose_name="kind",
                    ),
                ),
            ],
            options={
                "verbose_name": "scope",
                "verbose_name_plural": "scopes",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="AccessRequest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=300, verbose_name="access to")),
                ("codes", config.core.fields.ExactJSONField(default=list)),
                ("reason", models.CharField(max_length=1000, verbose_name="reason")),
                ("requested_at", models.DateTimeField(auto_now_add=True, verbose_name="asked")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Waiting"),
                            ("granted", "Granted"),
                            ("declined", "Declined"),
                            ("withdrawn", "Withdrawn"),
                            ("revoked", "Revoked"),
                        ],
                        default="pending",
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                (
                    "decided_by",
                    models.CharField(blank=True, max_length=200, verbose_name="decided by"),
                ),
                ("decided_at", models.DateTimeField(null=True)),
                ("answer", models.CharField(blank=True, max_length=1000)),
                ("granted_codes", config.core.fields.ExactJSONField(default=list)),
                ("ends_at", models.DateTimeField(null=True, verbose_name="until")),
                (
                    "requester",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="access_requests",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="person",
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="access_requests",
                        to="mcp_servers.tool",
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="access_requests",
                        to="agents.agent",
                    ),
                ),
                (
                    "kind",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="access_requests",
                        to="agents.objectkind",
                    ),
                ),
            ],
            options={
                "verbose_name": "access request",
                "verbose_name_plural": "access requests",
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="ObjectValue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=100, verbose_name="code")),
                ("label", models.CharField(blank=True, max_length=200, verbose_name="label")),
                ("active", models.BooleanField(default=True, verbose_name="active")),
                (
                    "kind",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="agents.objectkind",
                    ),
                ),
            ],
            options={
                "verbose_name": "value",
                "verbose_name_plural": "values",
                "ordering": ["code"],
            },
        ),
        migrations.CreateModel(
            name="Overhead",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("evaluation", "Evaluations and judges"),
                            ("compaction", "Compaction"),
                            ("memory", "Memory extraction"),
                            ("title", "Titles"),
                            ("improvement", "Practices and proposals"),
                        ],
                        max_length=20,
                    ),
                ),
                ("tokens", models.BigIntegerField()),
                ("nanodollars", models.BigIntegerField()),
                ("unpriced_tokens", models.BigIntegerField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PageComponent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                ("name", models.CharField(max_length=40, verbose_name="short name")),
                ("position", models.PositiveSmallIntegerField(verbose_name="position")),
                ("settings", config.core.fields.ExactJSONField(verbose_name="settings")),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="components",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "verbose_name": "page component",
                "verbose_name_plural": "page components",
                "db_table": "ac_agent_component",
                "ordering": ["position"],
            },
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField()),
                ("place", config.core.fields.OutsideTextField(blank=True)),
                ("text", config.core.fields.OutsideTextField()),
                ("words", models.TextField()),
                (
                    "edition",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="passages",
                        to="agents.edition",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PinnedSkill",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "skill",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="skills.skill",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pinned_skills",
                        to="agents.agentversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PinnedTool",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to="mcp_servers.tool"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="agents.agentversion"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="agentversion",
            name="tools",
            field=models.ManyToManyField(
                related_name="versions", through="agents.PinnedTool", to="mcp_servers.tool"
            ),
        ),
        migrations.CreateModel(
            name="ReviewRequest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("publish", "Publish"),
                            ("rollback", "Roll back"),
                            ("mark_as_read", "Mark a tool as only reading"),
                        ],
                        max_length=20,
                        verbose_name="change",
                    ),
                ),
                ("content", config.core.fields.ExactJSONField()),
                ("gray", config.core.fields.ExactJSONField(null=True)),
                ("note", models.CharField(blank=True, max_length=500, verbose_name="note")),
                ("requested_at", models.DateTimeField(auto_now_add=True, verbose_name="asked")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Waiting for review"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                            ("replaced", "Replaced by a later request"),
                        ],
                        default="pending",
                        max_length=12,
                        verbose_name="state",
                    ),
                ),
                (
                    "decided_by",
                    models.CharField(blank=True, max_length=200, verbose_name="decided by"),
                ),
                ("decided_at", models.DateTimeField(null=True, verbose_name="decided")),
                ("reason", config.core.fields.OutsideTextField(blank=True, verbose_name="reason")),
                (
                    "agent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="review_requests",
                        to="agents.agent",
                    ),
                ),
                (
                    "requested_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="asked by",
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="review_requests",
                        to="mcp_servers.tool",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.agentversion",
                    ),
                ),
            ],
            options={
                "verbose_name": "review request",
                "verbose_name_plural": "review requests",
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("retrying", "Retrying"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0, verbose_name="attempts")),
                (
                    "due_at",
                    models.DateTimeField(
                        db_index=True,
                        default=django.utils.timezone.now,
                        null=True,
                        verbose_name="next attempt",
                    ),
                ),
                ("heard_at", models.DateTimeField(editable=False, null=True)),
                (
                    "error",
                    config.core.fields.OutsideTextField(blank=True, verbose_name="last error"),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("number", models.PositiveIntegerField()),
                ("valid_from", models.DateField(null=True)),
                ("uploaded_by", models.CharField(max_length=200)),
                ("percent", models.PositiveSmallIntegerField(default=0)),
                ("column_changes", config.core.fields.ExactJSONField(default=list)),
                ("columns_accepted", models.BooleanField(default=False)),
                ("is_indexed", models.BooleanField(default=False)),
                (
                    "blob",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.blob",
                    ),
                ),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="agents.document",
                    ),
                ),
            ],
            options={
                "verbose_name": "revision",
                "verbose_name_plural": "revisions",
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="edition",
            name="revision",
            field=models.ForeignKey(
                null=True,
                on_delete=agents.models.documents.retire,
                related_name="editions",
                to="agents.revision",
            ),
        ),
        migrations.CreateModel(
            name="RevisionTable",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("columns", config.core.fields.ExactJSONField()),
                ("row_count", models.PositiveIntegerField()),
                ("notes", config.core.fields.ExactJSONField()),
                (
                    "blob",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.blob",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tables",
                        to="agents.revision",
                    ),
                ),
            ],
            options={
                "verbose_name": "table",
                "verbose_name_plural": "tables",
                "ordering": ["pk"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SkillBinding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="skill_bindings",
                        to="agents.agent",
                    ),
                ),
                (
                    "skill",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="bindings",
                        to="skills.skill",
                        verbose_name="skill",
                    ),
                ),
            ],
            options={
                "verbose_name": "skill",
                "verbose_name_plural": "skills",
                "db_table": "ac_agent_skill",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="StopSwitch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("all_writes", "All writes"),
                            ("agent", "Agent"),
                            ("server", "Server"),
                            ("tool", "Tool"),
                        ],
                        max_length=20,
                        verbose_name="stops",
                    ),
                ),
                ("target", models.CharField(blank=True, max_length=300, verbose_name="name")),
                ("reason", models.CharField(max_length=300, verbose_name="reason")),
                ("set_by", models.CharField(max_length=200, verbose_name="set by")),
                ("set_at", models.DateTimeField(auto_now_add=True, verbose_name="since")),
                ("restored_to", models.DateTimeField(null=True)),
            ],
            options={
                "verbose_name": "stop switch",
                "verbose_name_plural": "stop switches",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("scope", "target"), name="one_switch_per_target"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Subagent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                ("name", models.SlugField(verbose_name="short name")),
                (
                    "description",
                    models.CharField(
                        help_text="Tells the agent when to hand work over.",
                        max_length=1000,
                        verbose_name="what it is for",
                    ),
                ),
                (
                    "prompt",
                    models.TextField(blank=True, max_length=200000, verbose_name="instructions"),
                ),
                (
                    "tools",
                    config.core.fields.ExactJSONField(
                        blank=True, default=list, verbose_name="tools"
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="subagents",
                        to="agents.agent",
                    ),
                ),
                (
                    "published",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="uses_as_subagent",
                        to="agents.agent",
                        verbose_name="published agent",
                    ),
                ),
            ],
            options={
                "verbose_name": "sub-agent",
                "verbose_name_plural": "sub-agents",
                "db_table": "ac_agent_tool",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="ToolBinding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "quorum",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                        verbose_name="signatures needed",
                    ),
                ),
                (
                    "expires_in_minutes",
                    models.PositiveIntegerField(
                        default=4320,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(129600),
                        ],
                        verbose_name="expires after (minutes)",
                    ),
                ),
                (
                    "escalate_after_minutes",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Half of the time to expiry, if left empty.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="escalate after (minutes)",
                    ),
                ),
                (
                    "mode",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "By the tool's effect"),
                            ("none", "Run at once"),
                            ("after", "Run, then review the result"),
                            ("before", "Approve first"),
                            ("deny", "Deny"),
                        ],
                        max_length=10,
                        verbose_name="approval",
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tool_bindings",
                        to="agents.agent",
                    ),
                ),
                (
                    "approvers",
                    models.ForeignKey(
                        blank=True,
                        help_text="With no group, the person who asked confirms.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="auth.group",
                        verbose_name="approver group",
                    ),
                ),
                (
                    "escalate_to",
                    models.ForeignKey(
                        blank=True,
                        help_text="A second group that may sign instead, once the request has waited.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="auth.group",
                        verbose_name="escalate to",
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="bindings",
                        to="mcp_servers.tool",
                        verbose_name="tool",
                    ),
                ),
            ],
            options={
                "verbose_name": "tool",
                "verbose_name_plural": "tools",
                "db_table": "ac_agent_mcp",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="ToolRestriction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "requestable",
                    models.BooleanField(
                        default=False,
                        help_text="Integrators decide.",
                        verbose_name="others may ask for access",
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        related_name="callable_tools",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "people",
                    models.ManyToManyField(
                        blank=True,
                        related_name="callable_tools",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="people",
                    ),
                ),
                (
                    "tool",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="restriction",
                        to="mcp_servers.tool",
                        verbose_name="tool",
                    ),
                ),
            ],
            options={
                "verbose_name": "restricted tool",
                "verbose_name_plural": "restricted tools",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="ValueSource",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "arguments",
                    config.core.fields.ExactJSONField(
                        blank=True, default=dict, verbose_name="arguments"
                    ),
                ),
                (
                    "rows_path",
                    models.CharField(
                        blank=True,
                        help_text="Such as data.suppliers. Needed only if the answer holds several lists.",
                        max_length=200,
                        verbose_name="list in the answer",
                    ),
                ),
                (
                    "code_field",
                    models.CharField(
                        default="code", max_length=200, verbose_name="field of the code"
                    ),
                ),
                (
                    "label_field",
                    models.CharField(blank=True, max_length=200, verbose_name="field of the label"),
                ),
                (
                    "active_field",
                    models.CharField(
                        blank=True,
                        max_length=200,
                        verbose_name="field that says whether it is active",
                    ),
                ),
                (
                    "every_minutes",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="1440 is daily. Empty: only when someone asks.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(5),
                            django.core.validators.MaxValueValidator(44640),
                        ],
                        verbose_name="minutes between syncs",
                    ),
                ),
                (
                    "kind",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="source",
                        to="agents.objectkind",
                    ),
                ),
                (
                    "runs_as",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="runs as",
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="value_sources",
                        to="mcp_servers.tool",
                        verbose_name="read tool",
                    ),
                ),
            ],
            options={
                "verbose_name": "source of values",
                "verbose_name_plural": "sources of values",
            },
        ),
        migrations.CreateModel(
            name="ValueSync",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("retrying", "Retrying"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0, verbose_name="attempts")),
                (
                    "due_at",
                    models.DateTimeField(
                        db_index=True,
                        default=django.utils.timezone.now,
                        null=True,
                        verbose_name="next attempt",
                    ),
                ),
                ("heard_at", models.DateTimeField(editable=False, null=True)),
                (
                    "error",
                    config.core.fields.OutsideTextField(blank=True, verbose_name="last error"),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("synced_at", models.DateTimeField(null=True, verbose_name="last synced")),
                ("summary", models.CharField(blank=True, max_length=200)),
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sync",
                        to="agents.valuesource",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="VectorBatch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("next_position", models.PositiveIntegerField()),
                ("passage_ids", models.BinaryField()),
                ("vectors", models.BinaryField()),
                (
                    "edition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="vectors",
                        to="agents.edition",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "url",
                    config.core.fields.SecretField(
                        help_text="Kept as a secret, because many receivers put one in their address.",
                        max_length=500,
                        validators=[config.core.guard.validate_guarded_address],
                        verbose_name="address",
                    ),
                ),
                (
                    "secret",
                    config.core.fields.SecretField(
                        help_text="At least 16 characters. The receiver checks each delivery with it.",
                        validators=[django.core.validators.MinLengthValidator(16)],
                        verbose_name="signing secret",
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="webhooks",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "verbose_name": "webhook",
                "verbose_name_plural": "webhooks",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("incident", models.CharField(db_index=True, max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("errors", "Failing runs"),
                            ("tool_failures", "Failing tools"),
                            ("circuit", "Open circuit"),
                            ("stuck_jobs", "Stuck work"),
                            ("failed_jobs", "Failed work"),
                            ("rollback", "Rollback"),
                            ("release", "Release"),
                            ("trigger", "Trigger"),
                            ("budget", "Budget"),
                        ],
                        max_length=40,
                        verbose_name="kind",
                    ),
                ),
                ("title", config.core.fields.OutsideTextField(verbose_name="alert")),
                ("evidence", config.core.fields.ExactJSONField(default=list)),
                ("path", models.CharField(blank=True, max_length=200)),
                (
                    "raised_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="raised"),
                ),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("closed_at", models.DateTimeField(null=True, verbose_name="closed")),
                ("closed_by", models.CharField(blank=True, max_length=200)),
                ("note", config.core.fields.OutsideTextField(blank=True)),
                (
                    "agent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alerts",
                        to="agents.agent",
                        verbose_name="agent",
                    ),
                ),
            ],
            options={
                "verbose_name": "alert",
                "verbose_name_plural": "alerts",
                "ordering": ["-pk"],
                "default_permissions": ["view"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("closed_at", None)),
                        fields=("incident",),
                        name="one_open_alert_per_incident",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="BudgetWarning",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("occasion", models.CharField(max_length=100)),
                (
                    "budget",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents.budget",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("budget", "user"), name="one_last_warning")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=models.UniqueConstraint(
                fields=("base", "name"), name="one_document_per_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="knowledgebinding",
            constraint=models.UniqueConstraint(
                fields=("agent", "base"), name="one_binding_per_base"
            ),
        ),
        migrations.AddConstraint(
            model_name="objectgrant",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("group__isnull", False), ("user", None)),
                    models.Q(("group", None), ("user__isnull", False)),
                    _connector="OR",
                ),
                name="grant_has_one_holder",
                violation_error_message="Name either a person or a group.",
            ),
        ),
        migrations.AddConstraint(
            model_name="declaration",
            constraint=models.UniqueConstraint(
                fields=("tool", "path"),
                name="one_kind_per_argument",
                violation_error_message="This argument has a kind already.",
            ),
        ),
        migrations.AddConstraint(
            model_name="agentscope",
            constraint=models.UniqueConstraint(fields=("agent", "kind"), name="one_scope_per_kind"),
        ),
        migrations.AddIndex(
            model_name="accessrequest",
            index=models.Index(fields=["state", "ends_at"], name="agents_acce_state_11f76b_idx"),
        ),
        migrations.AddConstraint(
            model_name="accessrequest",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("agent__isnull", False), ("kind", None), ("tool", None)),
                    models.Q(("agent", None), ("kind__isnull", False), ("tool", None)),
                    models.Q(("agent", None), ("kind", None), ("tool__isnull", False)),
                    _connector="OR",
                ),
                name="access_request_has_one_subject",
            ),
        ),
        migrations.AddConstraint(
            model_name="accessrequest",
            constraint=models.CheckConstraint(
                condition=models.Q(("ends_at", None), ("state", "granted"), _negated=True),
                name="granted_access_has_an_end",
            ),
        ),
        migrations.AddConstraint(
            model_name="objectvalue",
            constraint=models.UniqueConstraint(fields=("kind", "code"), name="one_value_per_code"),
        ),
        migrations.AddConstraint(
            model_name="overhead",
            constraint=models.UniqueConstraint(
                fields=("agent", "day", "purpose"), name="one_overhead_a_day"
            ),
        ),
        migrations.AddConstraint(
            model_name="pagecomponent",
            constraint=models.UniqueConstraint(
                fields=("agent", "name"), name="one_component_per_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="passage",
            constraint=models.UniqueConstraint(
                fields=("edition", "position"), name="one_passage_per_position"
            ),
        ),
        migrations.AddConstraint(
            model_name="agentversion",
            constraint=models.UniqueConstraint(
                fields=("agent", "number"), name="one_version_per_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="reviewrequest",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "pending")),
                fields=("agent",),
                name="one_open_review_per_agent",
            ),
        ),
        migrations.AddConstraint(
            model_name="reviewrequest",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "pending")),
                fields=("tool",),
                name="one_open_review_per_tool",
            ),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(
                fields=("document", "number"), name="one_revision_per_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="skillbinding",
            constraint=models.UniqueConstraint(
                fields=("agent", "skill"), name="one_binding_per_skill"
            ),
        ),
        migrations.AddConstraint(
            model_name="subagent",
            constraint=models.UniqueConstraint(
                fields=("agent", "name"), name="one_subagent_per_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="toolbinding",
            constraint=models.UniqueConstraint(
                fields=("agent", "tool"), name="one_binding_per_tool"
            ),
        ),
    ]
