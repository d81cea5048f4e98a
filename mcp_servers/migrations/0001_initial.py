import django.core.validators
import django.db.models.deletion
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import config.core.fields
import config.core.validators
import mcp_servers.addresses
import mcp_servers.oauth.checks
from config.core.first_migration import FirstMigration


class Migration(FirstMigration):
    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="McpServer",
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
                        help_text="Short, such as “ledger”. Versions and bundles refer to it, so it is final.",
                        unique=True,
                        verbose_name="name",
                    ),
                ),
                (
                    "description",
                    models.CharField(blank=True, max_length=200, verbose_name="description"),
                ),
                (
                    "transport",
                    models.CharField(
                        choices=[
                            ("http", "Streamable HTTP"),
                            ("sse", "SSE (the older HTTP transport)"),
                            ("stdio", "A program on this host (stdio)"),
                            ("python", "Python code"),
                            ("rest", "A REST API"),
                            ("sql", "A SQL database, read-only"),
                        ],
                        default="http",
                        max_length=10,
                        verbose_name="transport",
                    ),
                ),
                (
                    "url",
                    models.CharField(
                        blank=True,
                        help_text="Such as https://ledger.example/mcp.",
                        max_length=500,
                        validators=[
                            mcp_servers.addresses.validate_address,
                            mcp_servers.addresses.validate_no_secret_in_query,
                        ],
                        verbose_name="address",
                    ),
                ),
                (
                    "command",
                    models.CharField(
                        blank=True,
                        help_text="One that the settings list.",
                        max_length=100,
                        verbose_name="command",
                    ),
                ),
                (
                    "variables",
                    config.core.fields.SecretField(
                        blank=True,
                        help_text="NAME=value, separated by spaces.",
                        verbose_name="environment variables",
                    ),
                ),
                (
                    "authentication",
                    models.CharField(
                        choices=[
                            ("none", "None"),
                            ("secret", "A stored secret, if one is entered"),
                            ("identity", "The caller's signed identity, as a bearer token"),
                            ("client_credentials", "OAuth: one token for all (client credentials)"),
                            (
                                "token_exchange",
                                "OAuth: the caller's identity, exchanged for a token",
                            ),
                            ("user_grant", "OAuth: each user connects their own account"),
                        ],
                        default="secret",
                        max_length=20,
                        verbose_name="authentication",
                    ),
                ),
                (
                    "token",
                    config.core.fields.SecretField(
                        blank=True,
                        help_text="Only if the server asks for one.",
                        validators=[config.core.validators.validate_header_value],
                        verbose_name="secret",
                    ),
                ),
                (
                    "token_header",
                    models.CharField(
                        blank=True,
                        help_text="Such as X-API-Key. Left empty, the secret is sent as a bearer token.",
                        max_length=100,
                        validators=[config.core.validators.validate_header_name],
                        verbose_name="its header",
                    ),
                ),
                (
                    "oauth_issuer",
                    models.CharField(
                        blank=True,
                        help_text="The authorization server, such as https://login.example.",
                        max_length=500,
                        validators=[config.core.validators.validate_http_address],
                        verbose_name="issuer",
                    ),
                ),
                (
                    "oauth_client_id",
                    models.CharField(
                        blank=True,
                        help_text="As registered with the issuer.",
                        max_length=500,
                        validators=[config.core.validators.validate_header_value],
                        verbose_name="client ID",
                    ),
                ),
                (
                    "oauth_client_secret",
                    config.core.fields.SecretField(
                        blank=True,
                        help_text="It goes only to the issuer.",
                        validators=[config.core.validators.validate_header_value],
                        verbose_name="client secret",
                    ),
                ),
                (
                    "oauth_scopes",
                    models.CharField(
                        blank=True,
                        help_text="Separated by spaces. Leave empty for the defaults.",
                        max_length=1000,
                        validators=[mcp_servers.oauth.checks.validate_scopes],
                        verbose_name="scopes",
                    ),
                ),
                (
                    "max_concurrent_calls",
                    models.PositiveIntegerField(
                        default=32,
                        help_text="For each web process. Further calls wait for their turn.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                        verbose_name="calls at once",
                    ),
                ),
                (
                    "online",
                    models.BooleanField(
                        default=True,
                        help_text="Calls to an offline server are denied.",
                        verbose_name="online",
                    ),
                ),
                (
                    "discovered_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="tools last read"),
                ),
                (
                    "discovery_error",
                    config.core.fields.OutsideTextField(blank=True, editable=False),
                ),
                (
                    "checked_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="last checked"),
                ),
            ],
            options={
                "verbose_name": "MCP server",
                "verbose_name_plural": "MCP servers",
                "db_table": "ac_mcp_server",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalMcpServer",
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
                        help_text="Short, such as “ledger”. Versions and bundles refer to it, so it is final.",
                        verbose_name="name",
                    ),
                ),
                (
                    "description",
                    models.CharField(blank=True, max_length=200, verbose_name="description"),
                ),
                (
                    "transport",
                    models.CharField(
                        choices=[
                            ("http", "Streamable HTTP"),
                            ("sse", "SSE (the older HTTP transport)"),
                            ("stdio", "A program on this host (stdio)"),
                            ("python", "Python code"),
                            ("rest", "A REST API"),
                            ("sql", "A SQL database, read-only"),
                        ],
                        default="http",
                        max_length=10,
                        verbose_name="transport",
                    ),
                ),
                (
                    "url",
                    models.CharField(
                        blank=True,
                        help_text="Such as https://ledger.example/mcp.",
                        max_length=500,
                        validators=[
                            mcp_servers.addresses.validate_address,
                            mcp_servers.addresses.validate_no_secret_in_query,
                        ],
                        verbose_name="address",
                    ),
                ),
                (
                    "command",
                    models.CharField(
                        blank=True,
                        help_text="One that the settings list.",
                        max_length=100,
                        verbose_name="command",
                    ),
                ),
                (
                    "authentication",
                    models.CharField(
                        choices=[
                            ("none", "None"),
                            ("secret", "A stored secret, if one is entered"),
                            ("identity", "The caller's signed identity, as a bearer token"),
                            ("client_credentials", "OAuth: one token for all (client credentials)"),
                            (
                                "token_exchange",
                                "OAuth: the caller's identity, exchanged for a token",
                            ),
                            ("user_grant", "OAuth: each user connects their own account"),
                        ],
                        default="secret",
                        max_length=20,
                        verbose_name="authentication",
                    ),
                ),
                (
                    "token_header",
                    models.CharField(
                        blank=True,
                        help_text="Such as X-API-Key. Left empty, the secret is sent as a bearer token.",
                        max_length=100,
                        validators=[config.core.validators.validate_header_name],
                        verbose_name="its header",
                    ),
                ),
                (
                    "oauth_issuer",
                    models.CharField(
                        blank=True,
                        help_text="The authorization server, such as https://login.example.",
                        max_length=500,
                        validators=[config.core.validators.validate_http_address],
                        verbose_name="issuer",
                    ),
                ),
                (
                    "oauth_client_id",
                    models.CharField(
                        blank=True,
                        help_text="As registered with the issuer.",
                        max_length=500,
                        validators=[config.core.validators.validate_header_value],
                        verbose_name="client ID",
                    ),
                ),
                (
                    "oauth_scopes",
                    models.CharField(
                        blank=True,
                        help_text="Separated by spaces. Leave empty for the defaults.",
                        max_length=1000,
                        validators=[mcp_servers.oauth.checks.validate_scopes],
                        verbose_name="scopes",
                    ),
                ),
                (
                    "max_concurrent_calls",
                    models.PositiveIntegerField(
                        default=32,
                        help_text="For each web process. Further calls wait for their turn.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                        verbose_name="calls at once",
                    ),
                ),
                (
                    "online",
                    models.BooleanField(
                        default=True,
                        help_text="Calls to an offline server are denied.",
                        verbose_name="online",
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
            ],
            options={
                "verbose_name": "historical MCP server",
                "verbose_name_plural": "historical MCP servers",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalTool",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("name", models.CharField(editable=False, max_length=200, verbose_name="name")),
                (
                    "description",
                    config.core.fields.OutsideTextField(
                        blank=True, editable=False, verbose_name="description"
                    ),
                ),
                ("input_schema", config.core.fields.ExactJSONField(editable=False)),
                (
                    "changed_definition",
                    config.core.fields.ExactJSONField(editable=False, null=True),
                ),
                ("output_schema", config.core.fields.ExactJSONField(editable=False, null=True)),
                ("read_only_hint", models.BooleanField(default=False, editable=False)),
                (
                    "listed",
                    models.BooleanField(
                        default=True, editable=False, verbose_name="offered by the server"
                    ),
                ),
                (
                    "effect",
                    models.CharField(
                        choices=[
                            ("unclassified", "Not set (treated as a write)"),
                            ("read", "Only reads"),
                            ("write", "Writes"),
                        ],
                        default="unclassified",
                        help_text="Unless rules say otherwise, reads run at once and writes wait for approval.",
                        max_length=20,
                        verbose_name="effect",
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                (
                    "timeout_seconds",
                    models.PositiveIntegerField(
                        default=30,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                        verbose_name="time-out in seconds",
                    ),
                ),
                (
                    "case_key",
                    models.CharField(
                        blank=True,
                        help_text="The argument that says what a call is about, such as “payee”.",
                        max_length=200,
                        verbose_name="subject argument",
                    ),
                ),
                (
                    "business_key",
                    config.core.fields.ExactJSONField(
                        blank=True,
                        default=list,
                        help_text="The arguments that identify a write, such as supplier and invoice number.",
                        verbose_name="business key",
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
                    "server",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="mcp_servers.mcpserver",
                        verbose_name="server",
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
            name="OAuthRecord",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("server_name", models.SlugField()),
                ("setup", models.CharField(max_length=64)),
                ("kind", models.CharField(max_length=40)),
                ("value", config.core.fields.SecretField()),
                ("expires_at", models.DateTimeField(db_index=True, null=True)),
                ("is_usable", models.BooleanField(default=False)),
                ("usable_until", models.DateTimeField(null=True)),
                ("missing_scopes", models.TextField(blank=True)),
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
        ),
        migrations.CreateModel(
            name="Tool",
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
                ("name", models.CharField(editable=False, max_length=200, verbose_name="name")),
                (
                    "description",
                    config.core.fields.OutsideTextField(
                        blank=True, editable=False, verbose_name="description"
                    ),
                ),
                ("input_schema", config.core.fields.ExactJSONField(editable=False)),
                (
                    "changed_definition",
                    config.core.fields.ExactJSONField(editable=False, null=True),
                ),
                ("output_schema", config.core.fields.ExactJSONField(editable=False, null=True)),
                ("read_only_hint", models.BooleanField(default=False, editable=False)),
                (
                    "listed",
                    models.BooleanField(
                        default=True, editable=False, verbose_name="offered by the server"
                    ),
                ),
                (
                    "effect",
                    models.CharField(
                        choices=[
                            ("unclassified", "Not set (treated as a write)"),
                            ("read", "Only reads"),
                            ("write", "Writes"),
                        ],
                        default="unclassified",
                        help_text="Unless rules say otherwise, reads run at once and writes wait for approval.",
                        max_length=20,
                        verbose_name="effect",
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                (
                    "timeout_seconds",
                    models.PositiveIntegerField(
                        default=30,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                        verbose_name="time-out in seconds",
                    ),
                ),
                (
                    "case_key",
                    models.CharField(
                        blank=True,
                        help_text="The argument that says what a call is about, such as “payee”.",
                        max_length=200,
                        verbose_name="subject argument",
                    ),
                ),
                (
                    "business_key",
                    config.core.fields.ExactJSONField(
                        blank=True,
                        default=list,
                        help_text="The arguments that identify a write, such as supplier and invoice number.",
                        verbose_name="business key",
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tools",
                        to="mcp_servers.mcpserver",
                        verbose_name="server",
                    ),
                ),
            ],
            options={
                "verbose_name": "tool",
                "verbose_name_plural": "tools",
                "ordering": ["server__name", "name"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalFactLookup",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("arguments", config.core.fields.ExactJSONField(blank=True, default=dict)),
                ("facts", config.core.fields.ExactJSONField(default=list)),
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
                    "lookup",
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
                    "tool",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="mcp_servers.tool",
                        verbose_name="write tool",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical fact lookup",
                "verbose_name_plural": "historical fact lookups",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="FactLookup",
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
                ("arguments", config.core.fields.ExactJSONField(blank=True, default=dict)),
                ("facts", config.core.fields.ExactJSONField(default=list)),
                (
                    "lookup",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="mcp_servers.tool",
                        verbose_name="read tool",
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="fact_lookups",
                        to="mcp_servers.tool",
                        verbose_name="write tool",
                    ),
                ),
            ],
            options={
                "verbose_name": "fact lookup",
                "verbose_name_plural": "fact lookups",
                "ordering": ["pk"],
            },
        ),
        migrations.AddConstraint(
            model_name="tool",
            constraint=models.UniqueConstraint(fields=("server", "name"), name="one_tool_per_name"),
        ),
    ]
