import datetime
import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import config.core.fields
import sessions.models.run
import sessions.triggers.schedules
from config.core.first_migration import FirstMigration


class Migration(FirstMigration):
    dependencies = [
        ("agents", "0001_initial"),
        ("core", "0001_initial"),
        ("gray_release", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ApproverGroup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(db_index=True, max_length=150)),
                ("opens_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="ToolCall",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("turn", models.CharField(max_length=36)),
                ("position", models.PositiveIntegerField()),
                ("row_number", models.PositiveIntegerField(null=True)),
                ("tool", models.CharField(max_length=300)),
                ("arguments", config.core.fields.ExactJSONField()),
                ("fingerprint", models.CharField(blank=True, max_length=64)),
                ("business_key", models.CharField(blank=True, max_length=64)),
                ("facts", config.core.fields.ExactJSONField(null=True)),
                ("batch_figures", config.core.fields.ExactJSONField(null=True)),
                ("earlier_cases", config.core.fields.ExactJSONField(null=True)),
                ("server_url", models.CharField(blank=True, max_length=500)),
                ("definition_hash", models.CharField(blank=True, max_length=64)),
                ("is_write", models.BooleanField(default=False)),
                ("rehearsal", models.BooleanField(default=False)),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("none", "Run at once"),
                            ("after", "Run, then review the result"),
                            ("before", "Approve first"),
                            ("deny", "Deny"),
                        ],
                        default="deny",
                        max_length=10,
                    ),
                ),
                ("layer", models.PositiveSmallIntegerField(default=0)),
                ("reason", config.core.fields.OutsideTextField(blank=True)),
                ("signers", config.core.fields.ExactJSONField(default=list)),
                ("expires_in_minutes", models.PositiveIntegerField(default=4320)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Waiting for approval"),
                            ("approved", "Approved"),
                            ("sending", "Sending"),
                            ("running", "Under way"),
                            ("succeeded", "Done"),
                            ("failed", "Failed"),
                            ("unknown", "Outcome unknown"),
                            ("rejected", "Rejected"),
                            ("expired", "Expired"),
                            ("withdrawn", "Withdrawn"),
                            ("denied", "Denied"),
                            ("returned", "Returned for a re-check"),
                            ("simulated", "Simulated"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "review",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("pending", "Waiting for review"),
                            ("accepted", "Accepted"),
                            ("withheld", "Withheld"),
                            ("expired", "Withheld: nobody reviewed it in time"),
                        ],
                        max_length=12,
                    ),
                ),
                ("result", config.core.fields.OutsideTextField(blank=True)),
                ("output", config.core.fields.ExactJSONField(null=True)),
                ("explanation", config.core.fields.OutsideTextField(blank=True)),
                ("answered", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("asked_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                ("send_deadline", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="BatchNotice",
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
                ("turn", models.CharField(max_length=36)),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("requested", "Requested"),
                            ("reminder", "Reminder"),
                            ("escalated", "Escalated"),
                            ("expired", "Expired"),
                            ("unknown", "Unknown"),
                            ("paused", "Paused"),
                            ("outcome", "Outcome"),
                        ],
                        max_length=12,
                    ),
                ),
                ("occasion", models.CharField(blank=True, max_length=64)),
                ("is_told", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Block",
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
                            ("user", "User"),
                            ("assistant", "Assistant"),
                            ("tool", "Tool"),
                            ("passages", "Passages"),
                            ("fragment", "Fragment"),
                            ("misfit", "Misfit"),
                            ("continued", "Continued"),
                            ("correction", "Correction"),
                            ("omission", "Omission"),
                            ("summary", "Summary"),
                            ("replaced", "Replaced"),
                        ],
                        max_length=12,
                    ),
                ),
                ("message_id", models.CharField(max_length=200)),
                ("text", config.core.fields.OutsideTextField(blank=True)),
                ("data", config.core.fields.ExactJSONField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("archived_by", models.BigIntegerField(null=True)),
            ],
            options={
                "db_table": "ac_agent_block",
            },
        ),
        migrations.CreateModel(
            name="CompactTask",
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
            ],
            options={
                "verbose_name": "compaction",
                "verbose_name_plural": "compactions",
                "db_table": "ac_agent_compact_task",
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("subagent", models.CharField(blank=True, max_length=50)),
                ("is_candidate", models.BooleanField(default=False)),
                ("percent", models.PositiveSmallIntegerField(null=True)),
                ("draft", config.core.fields.ExactJSONField(null=True)),
                ("overrides", config.core.fields.ExactJSONField(null=True)),
                ("rehearsal", models.BooleanField(default=False)),
                ("message_id", models.CharField(max_length=200)),
                ("idempotency_key", models.CharField(blank=True, max_length=200)),
                ("replaced_by", models.UUIDField(null=True)),
                ("replaced_at", models.DateTimeField(null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("waiting", "Waiting for a person"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Stopped"),
                        ],
                        default="running",
                        max_length=12,
                    ),
                ),
                ("error", config.core.fields.OutsideTextField(blank=True)),
                ("failed_model", models.CharField(blank=True, max_length=50)),
                ("budget_warning", models.TextField(blank=True)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("stopped_at", models.DateTimeField(null=True)),
                ("waited", models.DurationField(default=datetime.timedelta)),
                ("needs_summary", models.BooleanField(default=True)),
                ("traceparent", models.CharField(blank=True, max_length=55)),
                ("spans_sent_at", models.DateTimeField(null=True)),
                ("deadline_at", models.DateTimeField()),
                ("lease", models.CharField(blank=True, max_length=32)),
                ("lease_expires_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="FileTable",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("details", config.core.fields.ExactJSONField()),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Firing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("tick", "Schedule"),
                            ("delivery", "Delivery"),
                            ("by_hand", "Run now"),
                        ],
                        max_length=10,
                    ),
                ),
                ("occasion", models.CharField(max_length=255)),
                ("digest", models.CharField(blank=True, max_length=64)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("late_since", models.DateTimeField(null=True)),
                (
                    "reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("paused", "The trigger is paused."),
                            (
                                "unfinished",
                                "An earlier run is still working or waiting for a person.",
                            ),
                            (
                                "missed",
                                "The server was not running then, and it is too late to catch up.",
                            ),
                            ("deactivated", "The account of the person it acts as is deactivated."),
                            (
                                "not_an_editor",
                                "The person it acts as may no longer edit this agent.",
                            ),
                            ("unpublished", "The agent has not been published."),
                            ("agent_stopped", "The agent has been stopped."),
                            ("over_budget", "A budget allows no further run."),
                        ],
                        max_length=20,
                    ),
                ),
                ("is_followed", models.BooleanField(default=False)),
                ("told_of", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["-at", "-pk"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="HistoricalRetention",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "days",
                    models.PositiveIntegerField(
                        blank=True, null=True, verbose_name="days to keep idle conversations"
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
            ],
            options={
                "verbose_name": "historical retention",
                "verbose_name_plural": "historical retentions",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalTrigger",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("name", models.CharField(max_length=60, verbose_name="name")),
                (
                    "kind",
                    models.CharField(
                        choices=[("schedule", "Schedule"), ("webhook", "Webhook")],
                        max_length=10,
                        verbose_name="kind",
                    ),
                ),
                (
                    "message",
                    models.TextField(
                        help_text="What the agent is asked each time, as you would write it in the chat.",
                        max_length=10000,
                        validators=[django.core.validators.MaxLengthValidator(10000)],
                        verbose_name="message",
                    ),
                ),
                (
                    "cron",
                    models.CharField(
                        blank=True,
                        help_text="Minute, hour, day of month, month, weekday. For example: 30 8 * * 1-5",
                        max_length=100,
                        validators=[sessions.triggers.schedules.validate_cron],
                        verbose_name="cron expression",
                    ),
                ),
                (
                    "time_zone",
                    models.CharField(
                        blank=True,
                        max_length=64,
                        validators=[sessions.triggers.schedules.validate_time_zone],
                        verbose_name="time zone",
                    ),
                ),
                (
                    "may_overlap",
                    models.BooleanField(
                        default=False,
                        help_text="Otherwise that time is skipped, so that nothing is proposed twice.",
                        verbose_name="start even while an earlier run is unfinished",
                    ),
                ),
                (
                    "notify",
                    models.CharField(
                        choices=[
                            ("link", "After every run, with a link"),
                            ("answer", "After every run, with the answer itself"),
                            ("trouble", "Only if a run fails or waits for a person"),
                        ],
                        default="link",
                        max_length=10,
                        verbose_name="e-mail",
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
            ],
            options={
                "verbose_name": "historical trigger",
                "verbose_name_plural": "historical triggers",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HourlyFigures",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                ("completed", models.IntegerField(default=0)),
                ("failed", models.IntegerField(default=0)),
                ("cancelled", models.IntegerField(default=0)),
                ("milliseconds", models.BigIntegerField(default=0)),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                ("cost", models.DecimalField(decimal_places=12, default=0, max_digits=24)),
                ("tool_calls", models.BigIntegerField(default=0)),
                ("tool_failures", models.BigIntegerField(default=0)),
                ("approvals", models.IntegerField(default=0)),
                ("rejections", models.IntegerField(default=0)),
                ("upto_250ms", models.IntegerField(default=0)),
                ("upto_500ms", models.IntegerField(default=0)),
                ("upto_1s", models.IntegerField(default=0)),
                ("upto_2s", models.IntegerField(default=0)),
                ("upto_3s", models.IntegerField(default=0)),
                ("upto_5s", models.IntegerField(default=0)),
                ("upto_8s", models.IntegerField(default=0)),
                ("upto_12s", models.IntegerField(default=0)),
                ("upto_20s", models.IntegerField(default=0)),
                ("upto_30s", models.IntegerField(default=0)),
                ("upto_1min", models.IntegerField(default=0)),
                ("upto_2min", models.IntegerField(default=0)),
                ("upto_5min", models.IntegerField(default=0)),
                ("upto_15min", models.IntegerField(default=0)),
                ("longer", models.IntegerField(default=0)),
                ("hour", models.DateTimeField()),
                ("runs", models.IntegerField(default=0)),
                ("unpriced", models.IntegerField(default=0)),
                ("likes", models.IntegerField(default=0)),
                ("dislikes", models.IntegerField(default=0)),
                ("ratings", models.IntegerField(default=0)),
                ("stars", models.IntegerField(default=0)),
                ("outcome_open", models.IntegerField(default=0)),
                ("outcome_success", models.IntegerField(default=0)),
                ("outcome_disliked", models.IntegerField(default=0)),
                ("outcome_failed", models.IntegerField(default=0)),
                ("outcome_cancelled", models.IntegerField(default=0)),
                ("outcome_retried", models.IntegerField(default=0)),
                ("outcome_rejected", models.IntegerField(default=0)),
                ("outcome_tool_failed", models.IntegerField(default=0)),
                ("outcome_unfinished", models.IntegerField(default=0)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="LastUse",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                ("hour", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="MemoryProfile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("enabled", models.BooleanField(default=True)),
                ("closed_until", models.DateTimeField(null=True)),
                ("revision", models.PositiveIntegerField(default=0)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Retention",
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
                    "days",
                    models.PositiveIntegerField(
                        blank=True, null=True, verbose_name="days to keep idle conversations"
                    ),
                ),
            ],
            options={
                "verbose_name": "retention",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="RunTool",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tool", models.CharField(max_length=300)),
                ("version", models.PositiveIntegerField()),
                ("status", models.CharField(max_length=12)),
                ("outcome", models.CharField(max_length=12)),
                ("started_at", models.DateTimeField()),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("key", models.CharField(max_length=200)),
                ("rehearsal", models.BooleanField(default=False)),
                ("title", models.CharField(max_length=100)),
                ("is_renamed", models.BooleanField(default=False)),
                ("is_pinned", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("deleted_at", models.DateTimeField(null=True)),
            ],
            options={
                "db_table": "ac_agent_session",
            },
        ),
        migrations.CreateModel(
            name="Signature",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("approves", models.BooleanField()),
                ("reason", config.core.fields.OutsideTextField(blank=True)),
                ("groups", config.core.fields.ExactJSONField()),
                ("accepts_duplicate", models.BooleanField(default=False)),
                ("signed_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="TotalFigures",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                ("completed", models.IntegerField(default=0)),
                ("failed", models.IntegerField(default=0)),
                ("cancelled", models.IntegerField(default=0)),
                ("milliseconds", models.BigIntegerField(default=0)),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                ("cost", models.DecimalField(decimal_places=12, default=0, max_digits=24)),
                ("tool_calls", models.BigIntegerField(default=0)),
                ("tool_failures", models.BigIntegerField(default=0)),
                ("approvals", models.IntegerField(default=0)),
                ("rejections", models.IntegerField(default=0)),
                ("upto_250ms", models.IntegerField(default=0)),
                ("upto_500ms", models.IntegerField(default=0)),
                ("upto_1s", models.IntegerField(default=0)),
                ("upto_2s", models.IntegerField(default=0)),
                ("upto_3s", models.IntegerField(default=0)),
                ("upto_5s", models.IntegerField(default=0)),
                ("upto_8s", models.IntegerField(default=0)),
                ("upto_12s", models.IntegerField(default=0)),
                ("upto_20s", models.IntegerField(default=0)),
                ("upto_30s", models.IntegerField(default=0)),
                ("upto_1min", models.IntegerField(default=0)),
                ("upto_2min", models.IntegerField(default=0)),
                ("upto_5min", models.IntegerField(default=0)),
                ("upto_15min", models.IntegerField(default=0)),
                ("longer", models.IntegerField(default=0)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="TraceStep",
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
                        choices=[("model", "Model"), ("tool", "Tool"), ("summary", "Summary")],
                        max_length=12,
                    ),
                ),
                ("name", models.CharField(max_length=300)),
                ("succeeded", models.BooleanField()),
                ("started_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("input_tokens", models.BigIntegerField(null=True)),
                ("cached_tokens", models.BigIntegerField(null=True)),
                ("output_tokens", models.BigIntegerField(null=True)),
                ("cost", models.DecimalField(decimal_places=12, max_digits=24, null=True)),
                ("call", models.UUIDField(null=True)),
                ("error", config.core.fields.OutsideTextField(blank=True)),
                ("details", config.core.fields.ExactJSONField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Trigger",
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
                ("name", models.CharField(max_length=60, verbose_name="name")),
                (
                    "kind",
                    models.CharField(
                        choices=[("schedule", "Schedule"), ("webhook", "Webhook")],
                        max_length=10,
                        verbose_name="kind",
                    ),
                ),
                (
                    "message",
                    models.TextField(
                        help_text="What the agent is asked each time, as you would write it in the chat.",
                        max_length=10000,
                        validators=[django.core.validators.MaxLengthValidator(10000)],
                        verbose_name="message",
                    ),
                ),
                (
                    "cron",
                    models.CharField(
                        blank=True,
                        help_text="Minute, hour, day of month, month, weekday. For example: 30 8 * * 1-5",
                        max_length=100,
                        validators=[sessions.triggers.schedules.validate_cron],
                        verbose_name="cron expression",
                    ),
                ),
                (
                    "time_zone",
                    models.CharField(
                        blank=True,
                        max_length=64,
                        validators=[sessions.triggers.schedules.validate_time_zone],
                        verbose_name="time zone",
                    ),
                ),
                (
                    "may_overlap",
                    models.BooleanField(
                        default=False,
                        help_text="Otherwise that time is skipped, so that nothing is proposed twice.",
                        verbose_name="start even while an earlier run is unfinished",
                    ),
                ),
                (
                    "notify",
                    models.CharField(
                        choices=[
                            ("link", "After every run, with a link"),
                            ("answer", "After every run, with the answer itself"),
                            ("trouble", "Only if a run fails or waits for a person"),
                        ],
                        default="link",
                        max_length=10,
                        verbose_name="e-mail",
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                ("key", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                (
                    "secret",
                    config.core.fields.SecretField(
                        blank=True, editable=False, verbose_name="signing secret"
                    ),
                ),
                (
                    "next_at",
                    models.DateTimeField(blank=True, db_index=True, editable=False, null=True),
                ),
            ],
            options={
                "verbose_name": "trigger",
                "verbose_name_plural": "triggers",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="UserFile",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("document", "Document"),
                            ("spreadsheet", "Spreadsheet"),
                            ("image", "Image"),
                        ],
                        max_length=12,
                    ),
                ),
                ("size", models.BigIntegerField()),
                ("for_model_size", models.BigIntegerField(default=0)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UserMemory",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("field", models.CharField(max_length=50)),
                ("text", config.core.fields.OutsideTextField()),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("collected", "Picked up"),
                            ("told", "You asked for this"),
                            ("corrected", "Corrected by you"),
                        ],
                        max_length=10,
                    ),
                ),
                ("message_id", models.CharField(blank=True, max_length=200)),
                ("said_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "db_table": "ac_user_memory",
                "ordering": ["-said_at", "-pk"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "call",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="started_batch",
                        serialize=False,
                        to="agent_sessions.toolcall",
                    ),
                ),
                ("tool", models.CharField(max_length=300)),
                ("notes", config.core.fields.ExactJSONField(default=list)),
                ("pause_reason", config.core.fields.OutsideTextField(blank=True)),
                ("misses_in_a_row", models.PositiveSmallIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="QueryRows",
            fields=[
                (
                    "call",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="agent_sessions.toolcall",
                    ),
                ),
                ("content", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="RejectionCase",
            fields=[
                (
                    "call",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="case",
                        serialize=False,
                        to="agent_sessions.toolcall",
                    ),
                ),
                ("subject", models.CharField(db_index=True, max_length=64)),
                ("key", config.core.fields.OutsideTextField()),
                ("reason", config.core.fields.OutsideTextField()),
                (
                    "opened_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
            ],
        ),
        migrations.AddField(
            model_name="toolcall",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=sessions.models.run.protect_unless_rehearsal,
                related_name="calls",
                to="agents.agent",
            ),
        ),
        migrations.AddField(
            model_name="toolcall",
            name="recorded_by",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="toolcall",
            name="requester",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="calls",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="approvergroup",
            name="call",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="approver_groups",
                to="agent_sessions.toolcall",
            ),
        ),
        migrations.CreateModel(
            name="Write",
            fields=[],
            options={
                "verbose_name": "write",
                "verbose_name_plural": "register",
                "proxy": True,
                "default_permissions": ["view"],
                "indexes": [],
                "constraints": [],
            },
            bases=("agent_sessions.toolcall",),
        ),
        migrations.CreateModel(
            name="Feedback",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="feedback",
                        serialize=False,
                        to="agent_sessions.run",
                    ),
                ),
                ("liked", models.BooleanField(null=True)),
                ("reason", config.core.fields.OutsideTextField(blank=True)),
                ("rating", models.PositiveSmallIntegerField(null=True)),
                ("given_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="RunSummary",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="summary",
                        serialize=False,
                        to="agent_sessions.run",
                    ),
                ),
                ("version", models.PositiveIntegerField(verbose_name="version")),
                ("is_candidate", models.BooleanField(default=False)),
                ("percent", models.PositiveSmallIntegerField(null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("waiting", "Waiting for a person"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Stopped"),
                        ],
                        max_length=12,
                        verbose_name="state",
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
                ("failed_model", models.CharField(blank=True, max_length=50)),
                ("started_at", models.DateTimeField(verbose_name="started")),
                ("ended_at", models.DateTimeField(null=True)),
                ("milliseconds", models.PositiveIntegerField(default=0)),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                ("cost", models.DecimalField(decimal_places=12, max_digits=24, null=True)),
                ("has_unknown_cost", models.BooleanField(default=False)),
                ("tool_calls", models.PositiveIntegerField(default=0)),
                ("tool_failures", models.PositiveIntegerField(default=0)),
                ("approvals", models.PositiveIntegerField(default=0)),
                ("rejections", models.PositiveIntegerField(default=0)),
                ("liked", models.BooleanField(null=True)),
                ("rating", models.PositiveSmallIntegerField(null=True)),
            ],
            options={
                "verbose_name": "run",
                "verbose_name_plural": "runs",
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="TitleTask",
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
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="agent_sessions.run",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="toolcall",
            name="run",
            field=models.ForeignKey(
                on_delete=sessions.models.run.protect_unless_rehearsal,
                related_name="calls",
                to="agent_sessions.run",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="parent",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="children",
                to="agent_sessions.run",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="release",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="gray_release.release",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="root",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="descendants",
                to="agent_sessions.run",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="version",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to="agents.agentversion",
            ),
        ),
        migrations.AddField(
            model_name="compacttask",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="compactions",
                to="agent_sessions.run",
            ),
        ),
        migrations.AddField(
            model_name="block",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="blocks",
                to="agent_sessions.run",
            ),
        ),
        migrations.AddField(
            model_name="batchnotice",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="notices",
                to="agent_sessions.run",
            ),
        ),
        migrations.CreateModel(
            name="FailedRun",
            fields=[],
            options={
                "verbose_name": "failed run",
                "verbose_name_plural": "failed runs",
                "proxy": True,
                "default_permissions": ["view"],
                "indexes": [],
                "constraints": [],
            },
            bases=("agent_sessions.run",),
        ),
        migrations.AddField(
            model_name="filetable",
            name="content",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="core.blob"
            ),
        ),
        migrations.AddField(
            model_name="firing",
            name="run",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="agent_sessions.run",
            ),
        ),
        migrations.AddField(
            model_name="firing",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="historicalretention",
            name="agent",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="agents.agent",
            ),
        ),
        migrations.AddField(
            model_name="historicalretention",
            name="history_user",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="historicaltrigger",
            name="acts_as",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
                verbose_name="acts as",
            ),
        ),
        migrations.AddField(
            model_name="historicaltrigger",
            name="agent",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="agents.agent",
            ),
        ),
        migrations.AddField(
            model_name="historicaltrigger",
            name="history_user",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="hourlyfigures",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="agents.agent",
            ),
        ),
        migrations.AddField(
            model_name="lastuse",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="agents.agent",
            ),
        ),
        migrations.AddField(
            model_name="lastuse",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="memoryprofile",
            name="agent",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="agents.agent"
            ),
        ),
        migrations.AddField(
            model_name="memoryprofile",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="retention",
            name="agent",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="retention",
                to="agents.agent",
            ),
        ),
        migrations.AddField(
            model_name="runtool",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="agents.agent",
            ),
        ),
        migrations.AddField(
            model_name="runtool",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="agent",
            field=models.ForeignKey(
                on_delete=sessions.models.run.protect_unless_rehearsal,
                related_name="sessions",
                to="agents.agent",
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="parent",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="children",
                to="agent_sessions.session",
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="conversations",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="session",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="runs",
                to="agent_sessions.session",
            ),
        ),
        migrations.AddField(
            model_name="compacttask",
            name="session",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="compactions",
                to="agent_sessions.session",
            ),
        ),
        migrations.AddField(
            model_name="block",
            name="session",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="blocks",
                to="agent_sessions.session",
            ),
        ),
        migrations.AddField(
            model_name="signature",
            name="call",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="signatures",
                to="agent_sessions.toolcall",
            ),
        ),
        migrations.AddField(
            model_name="signature",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="signatures",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="totalfigures",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="agents.agent",
            ),
        ),
        migrations.AddField(
            model_name="tracestep",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="steps",
                to="agent_sessions.run",
            ),
        ),
        migrations.AddField(
            model_name="trigger",
            name="acts_as",
            field=models.ForeignKey(
                editable=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
                verbose_name="acts as",
            ),
        ),
        migrations.AddField(
            model_name="trigger",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="triggers",
                to="agents.agent",
            ),
        ),
        migrations.AddField(
            model_name="firing",
            name="trigger",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="firings",
                to="agent_sessions.trigger",
            ),
        ),
        migrations.AddField(
            model_name="userfile",
            name="content",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="core.blob"
            ),
        ),
        migrations.AddField(
            model_name="userfile",
            name="for_model",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="core.blob",
            ),
        ),
        migrations.AddField(
            model_name="userfile",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="files",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="userfile",
            name="sessions",
            field=models.ManyToManyField(related_name="files", to="agent_sessions.session"),
        ),
        migrations.AddField(
            model_name="filetable",
            name="file",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tables",
                to="agent_sessions.userfile",
            ),
        ),
        migrations.AddField(
            model_name="usermemory",
            name="derived_from",
            field=models.ManyToManyField(related_name="memories", to="agent_sessions.session"),
        ),
        migrations.AddField(
            model_name="usermemory",
            name="profile",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="entries",
                to="agent_sessions.memoryprofile",
            ),
        ),
        migrations.AddField(
            model_name="usermemory",
            name="session",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="agent_sessions.session",
            ),
        ),
        migrations.AddField(
            model_name="toolcall",
            name="batch",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="rows",
                to="agent_sessions.batch",
            ),
        ),
        migrations.AddField(
            model_name="rejectioncase",
            name="agent",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="cases", to="agents.agent"
            ),
        ),
        migrations.AddField(
            model_name="rejectioncase",
            name="closed_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="closed_cases",
                to="agent_sessions.toolcall",
            ),
        ),
        migrations.AddConstraint(
            model_name="approvergroup",
            constraint=models.UniqueConstraint(fields=("call", "name"), name="one_row_per_group"),
        ),
        migrations.AddField(
            model_name="runtool",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tools",
                to="agent_sessions.runsummary",
            ),
        ),
        migrations.AddField(
            model_name="runsummary",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="agents.agent",
            ),
        ),
        migrations.AddField(
            model_name="runsummary",
            name="release",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="gray_release.release",
            ),
        ),
        migrations.AddField(
            model_name="runsummary",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddConstraint(
            model_name="batchnotice",
            constraint=models.UniqueConstraint(
                fields=("turn", "event", "occasion"), name="one_notice_per_batch"
            ),
        ),
        migrations.AddIndex(
            model_name="hourlyfigures",
            index=models.Index(fields=["hour"], name="figures_by_hour"),
        ),
        migrations.AddConstraint(
            model_name="hourlyfigures",
            constraint=models.UniqueConstraint(
                fields=("agent", "hour", "version"), name="one_row_per_hour"
            ),
        ),
        migrations.AddConstraint(
            model_name="lastuse",
            constraint=models.UniqueConstraint(
                fields=("agent", "version", "user"), name="one_last_use"
            ),
        ),
        migrations.AddConstraint(
            model_name="memoryprofile",
            constraint=models.UniqueConstraint(fields=("user", "agent"), name="one_memory_each"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                condition=models.Q(("parent__isnull", False)),
                fields=["parent"],
                name="child_sessions",
            ),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=models.UniqueConstraint(
                fields=("user", "agent", "key", "rehearsal"), name="one_session_per_key"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status", "running")), fields=["status"], name="running_runs"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status", "failed")), fields=["stopped_at"], name="failed_runs"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("parent__isnull", False)), fields=["parent"], name="child_runs"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("root__isnull", False)), fields=["root"], name="descendant_runs"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("needs_summary", True)),
                fields=["started_at"],
                name="unsummarised",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("parent", None), ("status__in", ["running", "waiting"])),
                fields=("session",),
                name="one_active_run_per_session",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                fields=("session", "message_id"), name="one_run_per_message"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key", ""), _negated=True),
                fields=("user", "idempotency_key"),
                name="one_run_per_idempotency_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="compacttask",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "done"), _negated=True),
                fields=("session",),
                name="one_open_compaction",
            ),
        ),
        migrations.AddIndex(
            model_name="block",
            index=models.Index(
                condition=models.Q(("archived_by", None)),
                fields=["session", "archived_by"],
                name="live_blocks",
            ),
        ),
        migrations.AddConstraint(
            model_name="signature",
            constraint=models.UniqueConstraint(
                fields=("call", "user"), name="one_signature_per_person"
            ),
        ),
        migrations.AddConstraint(
            model_name="totalfigures",
            constraint=models.UniqueConstraint(
                fields=("agent", "version"), name="one_total_per_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="trigger",
            constraint=models.UniqueConstraint(fields=("agent", "name"), name="trigger_names"),
        ),
        migrations.AddIndex(
            model_name="firing",
            index=models.Index(fields=["trigger", "at"], name="firings_by_time"),
        ),
        migrations.AddIndex(
            model_name="firing",
            index=models.Index(
                condition=models.Q(("is_followed", True)),
                fields=["trigger"],
                name="followed_firings",
            ),
        ),
        migrations.AddIndex(
            model_name="firing",
            index=models.Index(
                condition=models.Q(("run", None)), fields=["trigger", "at"], name="idle_firings"
            ),
        ),
        migrations.AddConstraint(
            model_name="firing",
            constraint=models.UniqueConstraint(
                fields=("trigger", "source", "occasion"), name="fires_once"
            ),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(
                condition=models.Q(("asked_at__isnull", False)), fields=["turn"], name="batches"
            ),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(
                condition=models.Q(("is_write", True)), fields=["fingerprint"], name="equal_writes"
            ),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(
                condition=models.Q(("is_write", True)), fields=["business_key"], name="same_keys"
            ),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(
                condition=models.Q(("batch__isnull", False)),
                fields=["batch", "answered"],
                name="batch_rows",
            ),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(
                condition=models.Q(("state", "unknown")), fields=["agent"], name="unknown_outcomes"
            ),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(fields=["agent", "tool", "sent_at"], name="calls_toward_caps"),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(
                condition=models.Q(("asked_at__isnull", False)),
                fields=["requester", "asked_at"],
                name="approvals_of_requester",
            ),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False)),
                fields=["expires_at"],
                name="open_approvals",
            ),
        ),
        migrations.AddIndex(
            model_name="runtool",
            index=models.Index(fields=["tool", "started_at"], name="tool_runs"),
        ),
        migrations.AddIndex(
            model_name="runtool",
            index=models.Index(fields=["tool", "user", "started_at"], name="tool_runs_of_user"),
        ),
        migrations.AddIndex(
            model_name="runtool",
            index=models.Index(
                fields=["tool", "agent", "version", "started_at"], name="tool_runs_of_version"
            ),
        ),
        migrations.AddIndex(
            model_name="runtool",
            index=models.Index(fields=["tool", "status", "started_at"], name="tool_runs_by_status"),
        ),
        migrations.AddIndex(
            model_name="runtool",
            index=models.Index(
                fields=["tool", "outcome", "started_at"], name="tool_runs_by_outcome"
            ),
        ),
        migrations.AddIndex(
            model_name="runsummary",
            index=models.Index(fields=["started_at"], name="summaries_by_time"),
        ),
        migrations.AddIndex(
            model_name="runsummary",
            index=models.Index(fields=["ended_at"], name="summaries_by_end"),
        ),
        migrations.AddIndex(
            model_name="runsummary",
            index=models.Index(fields=["agent", "started_at"], name="summaries_of_agent"),
        ),
        migrations.AddIndex(
            model_name="runsummary",
            index=models.Index(fields=["user", "started_at"], name="summaries_of_user"),
        ),
        migrations.AddIndex(
            model_name="runsummary",
            index=models.Index(
                fields=["agent", "version", "started_at"], name="summaries_of_version"
            ),
        ),
        migrations.AddIndex(
            model_name="runsummary",
            index=models.Index(fields=["status", "started_at"], name="summaries_by_status"),
        ),
        migrations.AddIndex(
            model_name="runsummary",
            index=models.Index(fields=["outcome", "started_at"], name="summaries_by_outcome"),
        ),
        migrations.AddIndex(
            model_name="runsummary",
            index=models.Index(
                condition=models.Q(("release__isnull", False)),
                fields=["release", "is_candidate", "ended_at"],
                name="summaries_of_release",
            ),
        ),
    ]
