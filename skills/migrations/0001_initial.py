import re

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import config.core.fields
import config.core.validators
from config.core.first_migration import FirstMigration


class Migration(FirstMigration):
    dependencies = [
        ("core", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="HistoricalSkillSource",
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
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                re.compile("^[-a-zA-Z0-9_]+\\Z"),
                                "Enter a valid “slug” consisting of letters, numbers, underscores or hyphens.",
                                "invalid",
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                ("kind", models.CharField(default="git", max_length=40, verbose_name="kind")),
                (
                    "url",
                    models.CharField(
                        blank=True,
                        help_text="The repository, the S3 endpoint, or a marketplace's repository or index.",
                        max_length=500,
                        validators=[config.core.validators.validate_http_address],
                        verbose_name="address",
                    ),
                ),
                (
                    "ref",
                    models.CharField(
                        blank=True,
                        help_text="Empty: the default.",
                        max_length=200,
                        verbose_name="branch, tag or commit",
                    ),
                ),
                ("bucket", models.CharField(blank=True, max_length=255, verbose_name="bucket")),
                (
                    "region",
                    models.SlugField(
                        blank=True,
                        db_index=False,
                        help_text="Empty: us-east-1.",
                        verbose_name="region",
                    ),
                ),
                (
                    "folder",
                    models.CharField(
                        blank=True,
                        help_text="Empty: all of it.",
                        max_length=255,
                        verbose_name="sub-folder",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        blank=True,
                        max_length=200,
                        validators=[config.core.validators.validate_header_value],
                        verbose_name="user name or access key",
                    ),
                ),
                (
                    "installed",
                    models.TextField(
                        blank=True,
                        help_text="One name on each line.",
                        max_length=10000,
                        verbose_name="installed entries",
                    ),
                ),
                (
                    "trusted",
                    models.BooleanField(
                        default=False, editable=False, verbose_name="address set by an integrator"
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
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="owner",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical skill source",
                "verbose_name_plural": "historical skill sources",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="SkillSource",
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
                        max_length=200,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                re.compile("^[-a-zA-Z0-9_]+\\Z"),
                                "Enter a valid “slug” consisting of letters, numbers, underscores or hyphens.",
                                "invalid",
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                ("kind", models.CharField(default="git", max_length=40, verbose_name="kind")),
                (
                    "url",
                    models.CharField(
                        blank=True,
                        help_text="The repository, the S3 endpoint, or a marketplace's repository or index.",
                        max_length=500,
                        validators=[config.core.validators.validate_http_address],
                        verbose_name="address",
                    ),
                ),
                (
                    "ref",
                    models.CharField(
                        blank=True,
                        help_text="Empty: the default.",
                        max_length=200,
                        verbose_name="branch, tag or commit",
                    ),
                ),
                ("bucket", models.CharField(blank=True, max_length=255, verbose_name="bucket")),
                (
                    "region",
                    models.SlugField(
                        blank=True,
                        db_index=False,
                        help_text="Empty: us-east-1.",
                        verbose_name="region",
                    ),
                ),
                (
                    "folder",
                    models.CharField(
                        blank=True,
                        help_text="Empty: all of it.",
                        max_length=255,
                        verbose_name="sub-folder",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        blank=True,
                        max_length=200,
                        validators=[config.core.validators.validate_header_value],
                        verbose_name="user name or access key",
                    ),
                ),
                (
                    "secret",
                    config.core.fields.SecretField(
                        blank=True,
                        validators=[config.core.validators.validate_header_value],
                        verbose_name="token or secret key",
                    ),
                ),
                (
                    "installed",
                    models.TextField(
                        blank=True,
                        help_text="One name on each line.",
                        max_length=10000,
                        verbose_name="installed entries",
                    ),
                ),
                (
                    "trusted",
                    models.BooleanField(
                        default=False, editable=False, verbose_name="address set by an integrator"
                    ),
                ),
                ("offers", config.core.fields.ExactJSONField(default=list, editable=False)),
                (
                    "owner",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="owner",
                    ),
                ),
            ],
            options={
                "verbose_name": "skill source",
                "verbose_name_plural": "skill sources",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Skill",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, verbose_name="name")),
                ("version", models.PositiveIntegerField(verbose_name="version")),
                ("digest", models.CharField(max_length=64)),
                ("description", models.TextField(verbose_name="description")),
                ("warnings", config.core.fields.ExactJSONField(default=list)),
                ("has_scripts", models.BooleanField(default=False, verbose_name="has scripts")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="added")),
                ("is_latest", models.BooleanField(default=True)),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                ("listed", models.BooleanField(default=True, verbose_name="still in its source")),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="skills",
                        to="skills.skillsource",
                        verbose_name="source",
                    ),
                ),
            ],
            options={
                "verbose_name": "skill",
                "verbose_name_plural": "skills",
                "db_table": "ac_skill",
            },
        ),
        migrations.CreateModel(
            name="SyncTask",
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
                ("requested_by", models.CharField(max_length=200, verbose_name="requested by")),
                ("notes", config.core.fields.ExactJSONField(default=list)),
                ("problems", config.core.fields.ExactJSONField(default=list)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tasks",
                        to="skills.skillsource",
                    ),
                ),
            ],
            options={
                "verbose_name": "sync",
                "verbose_name_plural": "syncs",
                "db_table": "ac_agent_skill_task",
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="SkillFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.CharField(max_length=255)),
                (
                    "blob",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.blob",
                    ),
                ),
                (
                    "skill",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="skills.skill",
                    ),
                ),
            ],
            options={
                "verbose_name": "file of a skill",
                "verbose_name_plural": "files of skills",
                "ordering": ["pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("skill", "path"), name="one_file_per_path")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="skill",
            constraint=models.UniqueConstraint(
                fields=("source", "name", "version"), name="one_skill_per_key"
            ),
        ),
    ]
