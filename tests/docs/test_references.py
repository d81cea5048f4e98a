"""The reference pages list what the code has, no more and no less."""

import ast
import re
from collections import UserDict

from django.apps import apps
from django.core.management import BaseCommand, get_commands, load_command_class
from drf_spectacular.generators import SchemaGenerator

from agents.llm.offers import USUAL_PROVIDERS
from config.accounts.oidc.provider import PREFIX, read_provider
from tests.docs.manual import DOCS, PACKAGES, pages, read_page, source_files

READS = re.compile(r"env|env_\w+|get_secret\w*|(os\.)?(getenv|environ(\.get|\.setdefault)?)")
# For names that are handed to such a call through a constant.
KNOWN_FORM = re.compile(r"(COUNTERSIGN|OTEL|LITELLM)_[A-Z_]*[A-Z]|[A-Z]+_API_KEY")
READ_BY_URLLIB = {"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"}


def rows_of(name):
    return read_page(DOCS / name).rows


def variables_in_the_source():
    """Each name, with its default where the call that reads it states one."""
    found = {}
    for path in source_files():
        text = path.read_text("utf-8")
        if not re.search(r"env|get_secret|COUNTERSIGN_|OTEL_|LITELLM_|_API_KEY", text):
            continue
        for node in ast.walk(ast.parse(text)):
            match node:
                case ast.Call(func=reader, args=[ast.Constant(str(name)), *rest]):
                    if READS.fullmatch(ast.unparse(reader)):
                        stated = getattr(rest[0], "value", None) if rest else None
                        found[name] = stated or found.get(name)
                case ast.Subscript(value=reader, slice=ast.Constant(str(name))):
                    if ast.unparse(reader).endswith("environ"):
                        found.setdefault(name)
                case ast.Constant(str(name)) if KNOWN_FORM.fullmatch(name):
                    found.setdefault(name)
    return found


def variables_of_sign_in():
    asked = set()

    class Environment(UserDict):
        def get(self, name, default=None):
            asked.add(name)
            return super().get(name, default)

    needed = {"ISSUER": "https://id.example", "CLIENT_ID": "id", "CLIENT_SECRET": "secret"}
    read_provider(Environment({PREFIX + name: value for name, value in needed.items()}))
    return asked


def test_the_settings_are_the_variables_that_the_code_reads_with_their_defaults():
    listed = {
        name: row[1].strip("`")
        for row in rows_of("settings.md")
        for name in re.findall(r"`(\w+)`", row[0])
    }
    read = variables_in_the_source() | USUAL_PROVIDERS
    gateways = {name.replace("API_KEY", "BASE_URL") for name in USUAL_PROVIDERS}
    defaults = {
        name: value if isinstance(value, str) else f"{value:g}"
        for name, value in read.items()
        if value
    }

    assert set(listed) == {*read, *gateways, *variables_of_sign_in(), *READ_BY_URLLIB}
    assert {name: listed[name] for name in defaults} == defaults


def test_the_commands_are_listed_with_all_their_options():
    def options(command):
        return set(re.findall(r"--[\w-]+", command.create_parser("", "").format_help()))

    listed = {}
    for usage, _ in rows_of("commands.md"):
        name = usage.strip("`").split()[0]
        listed.setdefault(name, set()).update(re.findall(r"--[\w-]+", usage))
    ours = {
        name: options(load_command_class(app, name)) - options(BaseCommand())
        for name, app in get_commands().items()
        if app.partition(".")[0] in PACKAGES
    }

    assert listed == ours | {"changepassword": set()}


def test_the_core_tables_are_the_models_with_names_of_their_own():
    listed = {
        row[0].strip("`"): row[1].strip("`")
        for row in rows_of("architecture.md")
        if row[0].startswith("`ac_")
    }
    tables = {m._meta.db_table: m._meta.label for m in apps.get_models() if not m._meta.proxy}

    assert listed == {name: label for name, label in tables.items() if name.startswith("ac_")}
    assert len(listed) == 19


def test_every_call_that_the_manual_names_is_in_the_api():
    def plain(path):
        return re.sub(r"\{\w+\}", "{}", path)

    paths = SchemaGenerator().get_schema(public=True)["paths"]
    offered = [(method.upper(), plain(path)) for path in paths for method in paths[path]]
    offered.append(("GET", "/healthz"))
    call = re.compile(r"(GET|POST|PUT|PATCH|DELETE) …?(/[^\s?\[]+)")
    named = {found.groups() for page in pages() for c in page.code if (found := call.match(c))}
    # A page may give a path below a prefix that it states.
    unknown = [
        (method, path)
        for method, path in named
        if not any(method == m and whole.endswith(plain(path)) for m, whole in offered)
    ]

    assert len(named) > 100
    assert unknown == []
