import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import config.core.fields
from config.core.first_migration import FirstMigration


class Migration(FirstMigration):
    dependencies = [
        ("agent_sessions", "0001_initial"),
        ("agents", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="MemoryExtraction",
            fields=[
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
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="memory_extraction",
                        serialize=False,
                        to="agent_sessions.session",
                    ),
                ),
                ("queued_for", models.DateTimeField()),
                ("last_block", models.BigIntegerField(default=0)),
                ("last_signature", models.BigIntegerField(default=0)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SampledTraffic",
            fields=[
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="agents.agent",
                    ),
                ),
                ("until", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Diagnosis",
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
                ("asked_on", models.DateField(null=True)),
                ("asked", models.PositiveIntegerField(default=0)),
                ("incidents", config.core.fields.ExactJSONField(default=dict)),
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="diagnosis",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="EvalCase",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "tier",
                    models.CharField(
                        choices=[("core", "Core"), ("extended", "Extended"), ("hidden", "Hidden")],
                        default="extended",
                        max_length=10,
                        verbose_name="tier",
                    ),
                ),
                ("data", config.core.fields.ExactJSONField()),
                ("digest", models.CharField(max_length=64)),
                ("request_digest", models.CharField(default="", max_length=64)),
                ("skill", models.CharField(blank=True, max_length=100, verbose_name="skill")),
                ("intent", config.core.fields.OutsideTextField(blank=True, verbose_name="intent")),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("typed", "Typed in"),
                            ("run", "From a run"),
                            ("sample", "Sampled"),
                            ("import", "Imported"),
                            ("bundle", "From the bundle"),
                        ],
                        default="typed",
                        max_length=10,
                        verbose_name="origin",
                    ),
                ),
                (
                    "renewed_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="added or changed"
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="eval_cases",
                        to="agents.agent",
                    ),
                ),
                (
                    "source_run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="eval_cases",
                        to="agent_sessions.run",
                    ),
                ),
            ],
            options={
                "verbose_name": "case",
                "verbose_name_plural": "cases",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="CaseResult",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                ("skills", config.core.fields.ExactJSONField(default=dict)),
                ("answer", config.core.fields.OutsideTextField(blank=True)),
                ("calls", config.core.fields.ExactJSONField(default=list)),
                ("error", config.core.fields.OutsideTextField(blank=True)),
                ("checks", config.core.fields.ExactJSONField(default=list)),
                ("passed", models.BooleanField(null=True)),
                ("verdict", config.core.fields.ExactJSONField(null=True)),
                (
                    "failure_class",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("routing", "Routing"),
                            ("missing_capability", "Missing capability"),
                            ("tool_or_data", "Tool or data"),
                            ("knowledge", "Knowledge"),
                            ("prompt", "Prompt"),
                            ("unreasonable_request", "Unreasonable request"),
                        ],
                        max_length=20,
                    ),
                ),
                ("milliseconds", models.PositiveIntegerField(default=0)),
                ("steps", models.PositiveIntegerField(default=0)),
                ("tokens", models.BigIntegerField(default=0)),
                ("cost", models.DecimalField(decimal_places=12, max_digits=24, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="evolution.evalcase",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="EvalSettings",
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
                ("weights", config.core.fields.ExactJSONField(blank=True, default=dict)),
                (
                    "requires_no_regression",
                    models.BooleanField(
                        default=False,
                        verbose_name="publishing needs an evaluation with no regression on core and hidden",
                    ),
                ),
                (
                    "finding_percent",
                    models.PositiveSmallIntegerField(
                        default=2,
                        validators=[django.core.validators.MaxValueValidator(100)],
                        verbose_name="% of the runs that went well that become findings",
                    ),
                ),
                (
                    "samples_per_week",
                    models.PositiveSmallIntegerField(
                        default=0,
                        help_text="They are spread over skills, intents, outcomes and times. 0 samples none.",
                        validators=[django.core.validators.MaxValueValidator(500)],
                        verbose_name="runs that become cases each week",
                    ),
                ),
                (
                    "hidden_percent",
                    models.PositiveSmallIntegerField(
                        default=30,
                        validators=[django.core.validators.MaxValueValidator(100)],
                        verbose_name="% of them that go to the hidden tier",
                    ),
                ),
                (
                    "online_percent",
                    models.PositiveSmallIntegerField(
                        default=5,
                        validators=[django.core.validators.MaxValueValidator(100)],
                        verbose_name="% of live runs that are judged",
                    ),
                ),
                (
                    "online_per_day",
                    models.PositiveSmallIntegerField(
                        default=50,
                        validators=[django.core.validators.MaxValueValidator(1000)],
                        verbose_name="live runs that are judged in a day, at most",
                    ),
                ),
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="eval_settings",
                        to="agents.agent",
                    ),
                ),
                (
                    "large_judge",
                    models.ForeignKey(
                        blank=True,
                        help_text="It takes over when the runs of the first disagree.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.languagemodel",
                        verbose_name="larger judge",
                    ),
                ),
                (
                    "small_judge",
                    models.ForeignKey(
                        blank=True,
                        help_text="With none, only the exact checks count.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.languagemodel",
                        verbose_name="judge",
                    ),
                ),
            ],
            options={
                "verbose_name": "evaluation settings",
                "verbose_name_plural": "evaluation settings",
            },
        ),
        migrations.CreateModel(
            name="Evaluation",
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
                ("content", config.core.fields.ExactJSONField()),
                ("digest", models.CharField(db_index=True, max_length=64)),
                ("tiers", config.core.fields.ExactJSONField()),
                ("is_judged", models.BooleanField(default=True)),
                ("case_ids", config.core.fields.ExactJSONField(default=list)),
                ("may_reuse", models.BooleanField(default=True)),
                ("reused", models.PositiveIntegerField(default=0)),
                ("estimate", models.DecimalField(decimal_places=12, max_digits=24, null=True)),
                ("budget", models.DecimalField(decimal_places=12, max_digits=24, null=True)),
                ("spent", models.DecimalField(decimal_places=12, default=0, max_digits=24)),
                (
                    "halt",
                    models.CharField(
                        blank=True,
                        choices=[("cancelled", "Cancelled"), ("budget_spent", "Budget spent")],
                        max_length=12,
                    ),
                ),
                ("lease", models.CharField(blank=True, max_length=32)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="evaluations",
                        to="agents.agent",
                    ),
                ),
                (
                    "results",
                    models.ManyToManyField(related_name="evaluations", to="evolution.caseresult"),
                ),
                (
                    "started_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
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
                "verbose_name": "evaluation",
                "verbose_name_plural": "evaluations",
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("open", "Not ended"),
                            ("success", "Went well"),
                            ("disliked", "Disliked"),
                            ("failed", "Failed"),
                            ("cancelled", "Stopped"),
                            ("retried", "Asked again"),
                            ("rejected", "Rejected"),
                            ("tool_failed", "A tool failed"),
                            ("unfinished", "Plan unfinished"),
                        ],
                        max_length=12,
                        verbose_name="outcome",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("dismissed", "Dismissed"),
                            ("case", "Made a case"),
                        ],
                        default="open",
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                (
                    "failure_class",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("routing", "Routing"),
                            ("missing_capability", "Missing capability"),
                            ("tool_or_data", "Tool or data"),
                            ("knowledge", "Knowledge"),
                            ("prompt", "Prompt"),
                            ("unreasonable_request", "Unreasonable request"),
                        ],
                        max_length=20,
                        verbose_name="cause",
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="findings",
                        to="agents.agent",
                    ),
                ),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="finding",
                        to="agent_sessions.run",
                    ),
                ),
            ],
            options={
                "verbose_name": "finding",
                "verbose_name_plural": "findings",
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalEvalSettings",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("weights", config.core.fields.ExactJSONField(blank=True, default=dict)),
                (
                    "requires_no_regression",
                    models.BooleanField(
                        default=False,
                        verbose_name="publishing needs an evaluation with no regression on core and hidden",
                    ),
                ),
                (
                    "finding_percent",
                    models.PositiveSmallIntegerField(
                        default=2,
                        validators=[django.core.validators.MaxValueValidator(100)],
                        verbose_name="% of the runs that went well that become findings",
                    ),
                ),
                (
                    "samples_per_week",
                    models.PositiveSmallIntegerField(
                        default=0,
                        help_text="They are spread over skills, intents, outcomes and times. 0 samples none.",
                        validators=[django.core.validators.MaxValueValidator(500)],
                        verbose_name="runs that become cases each week",
                    ),
                ),
                (
                    "hidden_percent",
                    models.PositiveSmallIntegerField(
                        default=30,
                        validators=[django.core.validators.MaxValueValidator(100)],
                        verbose_name="% of them that go to the hidden tier",
                    ),
                ),
                (
                    "online_percent",
                    models.PositiveSmallIntegerField(
                        default=5,
                        validators=[django.core.validators.MaxValueValidator(100)],
                        verbose_name="% of live runs that are judged",
                    ),
                ),
                (
                    "online_per_day",
                    models.PositiveSmallIntegerField(
                        default=50,
                        validators=[django.core.validators.MaxValueValidator(1000)],
                        verbose_name="live runs that are judged in a day, at most",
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
                    "large_judge",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="It takes over when the runs of the first disagree.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.languagemodel",
                        verbose_name="larger judge",
                    ),
                ),
                (
                    "small_judge",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="With none, only the exact checks count.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.languagemodel",
                        verbose_name="judge",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical evaluation settings",
                "verbose_name_plural": "historical evaluation settings",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="ImprovementSchedule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("every_days", models.PositiveSmallIntegerField()),
                ("request", config.core.fields.ExactJSONField()),
                ("next_at", models.DateTimeField(db_index=True)),
                ("skipped_because", models.TextField(blank=True)),
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="improvement_schedule",
                        to="agents.agent",
                    ),
                ),
                (
                    "set_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LiveScore",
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
                ("version", models.PositiveIntegerField()),
                ("skill", models.CharField(blank=True, max_length=100)),
                ("performance", models.FloatField(null=True)),
                ("verdict", config.core.fields.ExactJSONField(null=True)),
                ("cost", models.DecimalField(decimal_places=12, default=0, max_digits=24)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="live_scores",
                        to="agents.agent",
                    ),
                ),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="live_score",
                        to="agent_sessions.run",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Practice",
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
                            ("first_time", "Approved first time"),
                            ("one_round", "Approved after one round of feedback"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("proposed", "Proposed"),
                            ("accepted", "Accepted"),
                            ("dismissed", "Dismissed"),
                        ],
                        default="proposed",
                        max_length=12,
                    ),
                ),
                ("tools", config.core.fields.ExactJSONField()),
                ("evidence", config.core.fields.ExactJSONField()),
                ("draft", config.core.fields.ExactJSONField()),
                ("for_requesters", config.core.fields.OutsideTextField(blank=True)),
                ("for_approvers", config.core.fields.OutsideTextField(blank=True)),
                ("revision", models.PositiveIntegerField(default=1)),
                ("decided_by", models.CharField(blank=True, max_length=150)),
                ("decided_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="practices",
                        to="agents.agent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Proposal",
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
                ("skill", models.CharField(blank=True, max_length=100)),
                ("writer", models.CharField(max_length=200)),
                ("max_evaluations", models.PositiveIntegerField()),
                ("evaluations", models.PositiveIntegerField(default=0)),
                ("budget", models.DecimalField(decimal_places=12, max_digits=24, null=True)),
                ("spent", models.DecimalField(decimal_places=12, default=0, max_digits=24)),
                (
                    "standing",
                    models.CharField(
                        choices=[
                            ("searching", "Searching"),
                            ("checking", "Checking on the hidden tier"),
                            ("ready", "Ready to accept"),
                            ("refused", "Refused"),
                            ("nothing_found", "Nothing found"),
                            ("accepted", "Accepted"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="searching",
                        max_length=16,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("text", config.core.fields.OutsideTextField(blank=True)),
                ("conversations", config.core.fields.ExactJSONField(default=dict)),
                ("result_ids", config.core.fields.ExactJSONField(default=list)),
                ("totals", config.core.fields.ExactJSONField(default=list)),
                ("decided_by", models.CharField(blank=True, max_length=150)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="proposals",
                        to="agents.agent",
                    ),
                ),
                (
                    "started_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents.agentversion",
                    ),
                ),
            ],
            options={
                "verbose_name": "proposal",
                "verbose_name_plural": "proposals",
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="TrailStudy",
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
                ("requested_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("figures", config.core.fields.ExactJSONField(null=True)),
                ("counted_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trail_study",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="BlindReview",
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
                ("skill", models.CharField(blank=True, max_length=100)),
                ("relevance", models.PositiveSmallIntegerField()),
                ("accuracy", models.PositiveSmallIntegerField()),
                ("completeness", models.PositiveSmallIntegerField()),
                ("overall", models.PositiveSmallIntegerField()),
                ("performance", models.FloatField()),
                ("judgements", config.core.fields.ExactJSONField(default=dict)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="blind_reviews",
                        to="agents.agent",
                    ),
                ),
                (
                    "reviewer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="blind_reviews",
                        to="agent_sessions.run",
                    ),
                ),
                (
                    "result",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="blind_reviews",
                        to="evolution.caseresult",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("reviewer", "run"), name="one_review_of_a_run"),
                    models.UniqueConstraint(
                        fields=("reviewer", "result"), name="one_review_of_a_result"
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("result__isnull", False), ("run", None)),
                            models.Q(("result", None), ("run__isnull", False)),
                            _connector="OR",
                        ),
                        name="review_is_of_one_answer",
                    ),
                ],
            },
        ),
        migrations.AddIndex(
            model_name="caseresult",
            index=models.Index(fields=["case", "key"], name="results_by_key"),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(fields=["agent", "state"], name="findings_of_agent"),
        ),
        migrations.AddIndex(
            model_name="livescore",
            index=models.Index(fields=["agent", "created_at"], name="live_scores_of_agent"),
        ),
    ]
