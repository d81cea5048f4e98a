"""Settings come from the environment; docs/settings.md lists them."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from platformdirs import user_data_path

from config.accounts.oidc.provider import read_provider
from config.console_settings import UNFOLD  # noqa: F401
from config.core.environment import (
    env_choice,
    env_commands,
    env_database,
    env_list,
    env_networks,
    env_number,
    env_origin,
    env_switch,
    env_time_zone,
)
from config.core.home import DATABASE_FILE, fingerprint, load_keys

env = os.environ.get

# A wheel carries templates/ and static/ inside this package; a checkout has them beside it.
PACKAGE_DIR = Path(__file__).resolve().parent
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent

DEMO = env_switch("COUNTERSIGN_DEMO", False)
HOME = Path(env("COUNTERSIGN_HOME") or user_data_path("countersign")).expanduser().resolve()
if DEMO:
    HOME /= "demo"
DATABASE_URL = "" if DEMO else env("DATABASE_URL", "")
REDIS_URL = "" if DEMO else env("REDIS_URL", "")

try:
    _keys = load_keys(HOME)
except OSError as error:
    raise SystemExit(f"COUNTERSIGN_HOME must be a folder that you can write to: {error}") from None
SECRET_KEY = env("COUNTERSIGN_SECRET_KEY") or _keys.secret_key
# If there are none, those of keys.json serve. Ask config.core.encryption, which follows that file.
ENCRYPTION_KEYS = env_list("COUNTERSIGN_ENCRYPTION_KEYS")
_encrypting_key = (ENCRYPTION_KEYS or _keys.encryption_keys)[0]

DEBUG = False

# Addresses

ENVIRONMENT = env("COUNTERSIGN_ENVIRONMENT") or "production"
PUBLIC_URL = "" if DEMO else env_origin("COUNTERSIGN_PUBLIC_URL")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env_list("COUNTERSIGN_ALLOWED_HOSTS")]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https:")
if SECURE_SSL_REDIRECT:
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
# Their X-Forwarded-For and X-Forwarded-Proto are believed.
TRUSTED_PROXIES = [str(network) for network in env_networks("COUNTERSIGN_TRUSTED_PROXIES")]
# Browsers share cookies across ports, so the demo must not sign anyone out of a real home.
SESSION_COOKIE_NAME = "countersign_demo" if DEMO else "countersign"

# Private networks that addresses set by operators, such as webhooks, may reach.
ALLOWED_NETWORKS = env_networks("COUNTERSIGN_ALLOWED_NETWORKS")

STDIO_COMMANDS = env_commands("COUNTERSIGN_STDIO_COMMANDS")

# E-mail. With no host, none is sent.

EMAIL_HOST = "" if DEMO else env("COUNTERSIGN_EMAIL_HOST", "")
EMAIL_PORT = env_number("COUNTERSIGN_EMAIL_PORT", 587)
EMAIL_HOST_USER = env("COUNTERSIGN_EMAIL_USER", "")
EMAIL_HOST_PASSWORD = env("COUNTERSIGN_EMAIL_PASSWORD", "")
EMAIL_USE_SSL = EMAIL_PORT == 465
EMAIL_USE_TLS = not EMAIL_USE_SSL and env_switch("COUNTERSIGN_EMAIL_TLS", True)
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env("COUNTERSIGN_EMAIL_FROM") or EMAIL_HOST_USER or "countersign@localhost"

# Applications

INSTALLED_APPS = [
    "unfold.apps.BasicAppConfig",
    "config.core.console.apps.ConsoleConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "allauth.account",
    "allauth.socialaccount",
    "axes",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "simple_history",
    "config.core",
    "config.accounts",
    "mcp_servers",
    "skills",
    "agents",
    "gray_release",
    "sessions",
    "evolution",
    "config.serving",
]

MIDDLEWARE = [
    "config.serving.misdirected.ToHttps",
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "config.core.middleware.content_security_policy",
    "sessions.embedding.middleware.embedded_pages",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "sessions.embedding.middleware.embedded_user",
    "config.accounts.middleware.personal_time_zone",
    "config.accounts.language.personal_language",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "simple_history.middleware.HistoryRequestMiddleware",
    "config.core.middleware.RefusalPages",
    "allauth.account.middleware.AccountMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "config.urls"
ASGI_APPLICATION = "config.asgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
SERVESTATIC_USE_FINDERS = True

# Data

DATABASES: dict[str, Any]
if DATABASE_URL:
    DATABASES = {"default": env_database("DATABASE_URL")}
    DATABASES["default"]["OPTIONS"] = {
        "connect_timeout": 5,
        # Tells a rotation which key each process encrypts with.
        "application_name": f"countersign key {fingerprint(_encrypting_key)}",
        # Without reconnect_timeout, the waits between attempts grow to minutes in a long outage.
        "pool": {"min_size": 1, "max_size": 20, "timeout": 20, "reconnect_timeout": 4},
        **DATABASES["default"].get("OPTIONS", {}),
    }
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": HOME / DATABASE_FILE,
            "OPTIONS": {
                # A transaction that reads and then writes fails at once unless it locks first.
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
                # FULL: a call marked as sending must stay so through a power cut.
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            },
        }
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Events and jobs

CHANNEL_LAYERS: dict[str, Any]
if REDIS_URL:
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
            "CONFIG": {
                "hosts": [{"address": REDIS_URL, "socket_connect_timeout": 2}],
                # Redis shares its channels between its numbered databases.
                "prefix": f"countersign{urlsplit(REDIS_URL).path}",
            },
        }
    }
else:
    CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}

CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
# A lost task is queued again by a sweep. An acknowledgement that is still due when Redis goes
# down would stop the worker for good.
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {"ack_emulation": False} if REDIS_URL else {"polling_interval": 0.1}
)
CELERY_WORKER_PREFETCH_MULTIPLIER = 1 if REDIS_URL else 0
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

# Another process continues a run once its lease has gone this long without renewal.
RUN_LEASE_SECONDS = env_number("COUNTERSIGN_LEASE_SECONDS", 15.0, least=0.1)

# Limits of one process; docs/deploy/README.md explains them.
MAX_RUNS = env_number("COUNTERSIGN_MAX_RUNS", 1000)
MAX_SLOW_JOBS = env_number("COUNTERSIGN_MAX_SLOW_JOBS", 4)
DRAIN_SECONDS = env_number("COUNTERSIGN_DRAIN_SECONDS", 15.0, least=0)
SLOW_READER_SECONDS = env_number("COUNTERSIGN_SLOW_READER_SECONDS", 30.0, least=0.1)

# Prometheus sends it as a bearer token. Without one, /metrics does not exist.
METRICS_TOKEN = env("COUNTERSIGN_METRICS_TOKEN", "")

# Agents in code

EXTENSIONS = env_list("COUNTERSIGN_EXTENSIONS")
STRICT = env_switch("COUNTERSIGN_STRICT", False)

# People

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "config.accounts.roles.RoleBackend",
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "/accounts/login/"
OIDC = None if DEMO else read_provider(os.environ)
PASSWORD_SIGN_IN = DEMO or env_switch("COUNTERSIGN_PASSWORD_SIGN_IN", True)
if not (PASSWORD_SIGN_IN or OIDC):
    raise SystemExit("With COUNTERSIGN_PASSWORD_SIGN_IN=0, set COUNTERSIGN_OIDC_ISSUER.")
_hours = env("COUNTERSIGN_SESSION_HOURS") or "12"
if not (_hours.isdecimal() and 1 <= int(_hours) <= 720):
    raise SystemExit("COUNTERSIGN_SESSION_HOURS must be a whole number from 1 to 720.")
SESSION_COOKIE_AGE = int(_hours) * 3600
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.NumericPasswordValidator"},
]

# Name and address together: a stranger cannot lock a person out, nor one person a whole office.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_CALLABLE = "config.accounts.views.locked_out"
# Both would record the path of each sign-in, and a sign-in link's path is a secret.
AXES_DISABLE_ACCESS_LOG = True
AXES_CLIENT_STR_CALLABLE = "config.accounts.sign_in.describe_attempt"

# API

MAX_UPLOAD_BYTES = env_number("COUNTERSIGN_MAX_UPLOAD_MB", 50) * 1024 * 1024
MAX_REQUEST_BYTES = DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 1024 * 1024

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["config.accounts.api.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "config.core.api.WhateverIsAccepted",
    "DEFAULT_RENDERER_CLASSES": ["config.core.api.ExactJSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "config.core.api.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Countersign API",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {
        "deepLinking": True,
        "docExpansion": "none",
        "defaultModelsExpandDepth": -1,
    },
    "POSTPROCESSING_HOOKS": [
        "sessions.protocols.openapi.add_stream_operations",
        "config.core.api_schema.add_common_refusals",
        "config.core.api_schema.allow_overlapping_alternatives",
        "config.core.api_description.arrange_by_topic",
    ],
}

# Language and time

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [PACKAGE_DIR / "locale"]
FORMAT_MODULE_PATH = "config.locale"
TIME_ZONE = env_time_zone("COUNTERSIGN_TIME_ZONE")
USE_TZ = True

OTLP_ENDPOINT = env("OTEL_EXPORTER_OTLP_ENDPOINT", "")

LOG_FORMAT = env_choice("COUNTERSIGN_LOG_FORMAT", "text", "json")
_log_level = env_choice("COUNTERSIGN_LOG_LEVEL", "WARNING", "DEBUG", "INFO", "ERROR", "CRITICAL")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {"class": "config.core.logs.JsonFormatter"},
        "text": {
            "class": "config.core.logs.Formatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        },
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["console"], "level": _log_level},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        # Its tracebacks can quote a request. What went wrong is reported with each call.
        "mcp": {"level": "CRITICAL"},
        "a2a": {"level": "CRITICAL"},
        # It warns of every 4xx.
        "django.request": {"level": "ERROR"},
    },
}
