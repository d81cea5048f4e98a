import uuid

import django.utils.timezone
from django.db import migrations, models

import config.core.fields
from config.core.first_migration import FirstMigration


class Migration(FirstMigration):
    dependencies = []

    operations = [
        migrations.CreateModel(
            name="AuditHead",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", config.core.fields.SecretField()),
                ("length", models.BigIntegerField(default=0)),
                ("last_hash", models.CharField(blank=True, max_length=64)),
                ("seal", models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="Blob",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("size", models.BigIntegerField()),
                (
                    "stored_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Breaker",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.CharField(max_length=100, unique=True)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("open_until", models.DateTimeField(null=True)),
                ("error", config.core.fields.OutsideTextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Installation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("live_stamp", models.UUIDField(default=uuid.uuid4)),
                ("served_at", models.URLField(blank=True)),
                ("email_tested", models.BooleanField(default=False)),
                ("checklist_dismissed", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Notice",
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
                ("key", models.CharField(max_length=64, unique=True)),
                (
                    "channel",
                    models.CharField(
                        choices=[("email", "E-mail"), ("webhook", "Webhook")],
                        max_length=10,
                        verbose_name="channel",
                    ),
                ),
                ("address", config.core.fields.SecretField()),
                ("secret", config.core.fields.SecretField(blank=True)),
                ("subject", config.core.fields.OutsideTextField(verbose_name="subject")),
                ("body", config.core.fields.OutsideTextField()),
            ],
            options={
                "verbose_name": "notice",
                "verbose_name_plural": "notices",
            },
        ),
        migrations.CreateModel(
            name="SigningKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key_id", models.CharField(max_length=64, unique=True)),
                ("private_key", config.core.fields.SecretField()),
                ("public_jwk", config.core.fields.ExactJSONField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "verbose_name": "signing key",
                "verbose_name_plural": "signing keys",
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "number",
                    models.BigIntegerField(
                        primary_key=True, serialize=False, verbose_name="number"
                    ),
                ),
                ("at", models.DateTimeField(db_index=True, verbose_name="time")),
                ("actor", models.CharField(max_length=200, verbose_name="who")),
                ("action", models.CharField(max_length=80, verbose_name="action")),
                ("subject_type", models.CharField(max_length=80, verbose_name="kind")),
                ("subject_id", models.CharField(max_length=80)),
                ("payload", config.core.fields.ExactJSONField(null=True, verbose_name="details")),
                ("salt", models.CharField(blank=True, max_length=32)),
                ("payload_hash", models.CharField(max_length=64)),
                ("hash", models.CharField(max_length=64)),
                ("erased_by", models.BigIntegerField(null=True)),
                ("erasure_seal", models.CharField(blank=True, max_length=64)),
            ],
            options={
                "verbose_name": "audit entry",
                "verbose_name_plural": "audit log",
                "db_table": "ac_agent_config_audit_log",
                "ordering": ["-number"],
                "default_permissions": ["view"],
                "indexes": [
                    models.Index(
                        fields=["subject_type", "subject_id"], name="ac_agent_co_subject_661118_idx"
                    )
                ],
            },
        ),
    ]
