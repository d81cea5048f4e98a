"""`serve --demo`: set up the sample company once, and after that keep what the visitor changes."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.management import CommandError
from django.db import connection, transaction
from filelock import FileLock, Timeout
from pydantic import BaseModel
from starlette.applications import Starlette

from agents import examples
from agents.bundles.files import read_files
from agents.bundles.importing import import_bundle
from agents.bundles.reading import Bundle, read_bundle
from agents.drafts import snapshot_draft
from agents.examples.books import Books
from agents.examples.hosting import LOOPBACK, hosted, listen
from agents.examples.ledger import LEDGER, ledger_application
from agents.examples.payables import Payables
from agents.examples.stand_in import stand_in_application
from agents.llm.offers import USUAL_PROVIDERS
from agents.llm.stand_in_name import STAND_IN_MODEL
from agents.models import Agent, LanguageModel
from agents.publishing import publish_agent
from config.accounts.caller import Caller
from config.accounts.links import Purpose, create_link
from config.accounts.models import User
from config.core.errors import Problems
from config.core.home import write_privately
from config.core.identity import public_keys
from mcp_servers.models import McpServer

BUNDLES = ("payment-approval", "billed-cost-tracing")
ADMIN, REQUESTER, APPROVERS = "admin", "requester", ("approver1", "approver2")
PARTS = {
    REQUESTER: "asks for payments",
    "colleague": "asks for payments too",
    **dict.fromkeys(APPROVERS, "signs for treasury"),
    ADMIN: "builds agents",
}


class DemoState(BaseModel):
    """What the demo itself last chose, to tell that from what the visitor has chosen since."""

    ports: dict[str, list[int]] = {}
    """Each service's ports so far, the latest first."""
    model: str = ""
    """Empty until the first set-up has finished."""
    bundles: dict[str, str] = {}
    """The digest of the bundle that each agent was last made from."""

    @classmethod
    def load(cls) -> "DemoState":
        path = settings.HOME / "demo.json"
        return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()

    def save(self) -> None:
        write_privately(settings.HOME / "demo.json", self.model_dump_json())

    def addresses(self, service: str, path: str) -> list[str]:
        return [f"http://{LOOPBACK}:{port}{path}" for port in self.ports[service]]


@contextmanager
def running_demo(address: str, port: int, *, actor: Caller) -> Iterator[list[str]]:
    """Yields the lines to print. `address` and `port` are those of the web server."""
    with ExitStack() as running:
        try:
            running.enter_context(FileLock(settings.HOME / "demo.lock", blocking=False))
        except Timeout:
            raise CommandError(f"The demo in {settings.HOME} is already running.") from None
        state = DemoState.load()
        records = settings.HOME / "ledger.sqlite3"
        ledger = ledger_application(Books(records), Payables(records), _present_keys)
        running.enter_context(_host(LEDGER, ledger, state, port))
        running.enter_context(_host(STAND_IN_MODEL, stand_in_application(), state, port))
        state.save()
        yield [*_set_up(state, actor), *_sign_in_lines(address, actor)]


@contextmanager
def _host(name: str, application: Starlette, state: DemoState, web_port: int) -> Iterator[None]:
    """On the same port as before if it can: a changed address withdraws waiting approvals."""
    earlier = state.ports.get(name, [])
    with listen(preferred=next(iter(earlier), None), reserved=web_port) as listener:
        state.ports[name] = list(dict.fromkeys([listener.getsockname()[1], *earlier]))
        with hosted(application, listener):
            yield


def _set_up(state: DemoState, actor: Caller) -> list[str]:
    ledger_url, *old_urls = state.addresses(LEDGER, "/mcp")
    for server in McpServer.objects.filter(url__in=old_urls):
        server.url = ledger_url
        server.save()
    api_base, *old_bases = state.addresses(STAND_IN_MODEL, "/v1")
    for moved in LanguageModel.objects.filter(api_base__in=old_bases):
        moved.api_base = api_base
        moved.save()

    model = _real_model() or _stand_in(api_base)
    folder = Path(examples.__file__).parent
    bundles = [read_bundle(read_files(folder / name)) for name in BUNDLES]
    lines = [_model_line(model)]
    if not state.model:
        _add_people()
        McpServer.objects.get_or_create(name=LEDGER, defaults={"url": ledger_url})
        for bundle in bundles:
            import_bundle(_using(model, bundle), actor=actor, publish=True, update_live=True)
            state.bundles[bundle.settings.slug] = bundle.digest
    elif state.model != model.name:
        slugs = [bundle.settings.slug for bundle in bundles]
        for agent in Agent.objects.filter(slug__in=slugs, model__name=state.model):
            if not _switch_model(agent, model, actor):
                lines.append(f"“{agent}” has other changes: publish its draft to use this model.")
    for bundle in bundles:
        if state.bundles.get(bundle.settings.slug) != bundle.digest:
            lines += _catch_up(bundle, state, actor)
    state.model = model.name
    state.save()
    return lines


def _catch_up(bundle: Bundle, state: DemoState, actor: Caller) -> list[str]:
    """Give an agent what its bundle has gained. One that the visitor has touched is theirs."""
    agent = Agent.objects.filter(slug=bundle.settings.slug).first()
    if agent is None:
        return []
    is_untouched = (
        _is_as_published(agent)
        and not agent.versions.exclude(published_by=actor.username).exists()
        and not agent.history.filter(history_user__isnull=False).exists()
    )
    if not is_untouched:
        return [f"“{agent}” has your changes, so it is left without the demo's newer ones."]
    try:
        import_bundle(_using(agent.model, bundle), actor=actor, publish=True)
    except Problems as refusal:
        return [f"“{agent}” could not be brought up to date: {refusal.problems[0]}"]
    state.bundles[agent.slug] = bundle.digest
    return []


def _is_as_published(agent: Agent) -> bool:
    # Not the stored digest, which lacks any setting that the product has gained since.
    live = agent.current_version
    return live is not None and live.snapshot.digest == snapshot_draft(agent).digest


def _real_model() -> LanguageModel | None:
    variables = [variable for variable in USUAL_PROVIDERS if os.environ.get(variable)]
    return LanguageModel.objects.filter(api_key_env__in=variables).order_by("pk").first()


def _stand_in(api_base: str) -> LanguageModel:
    values = {"model": f"openai/{STAND_IN_MODEL}", "api_base": api_base}
    return LanguageModel.objects.get_or_create(name=STAND_IN_MODEL, defaults=values)[0]


def _model_line(model: LanguageModel) -> str:
    if model.name == STAND_IN_MODEL:
        return "The demo's model is a scripted stand-in. For a real one, set a provider's key."
    return f"The demo's model is {model.model}."


def _using(model: LanguageModel, bundle: Bundle) -> Bundle:
    entry = bundle.settings.model.model_copy(update={"name": model.name})
    return replace(bundle, settings=bundle.settings.model_copy(update={"model": entry}))


def _switch_model(agent: Agent, model: LanguageModel, actor: Caller) -> bool:
    """Whether the change is live. A draft that the visitor has edited is theirs to publish."""
    is_as_published = _is_as_published(agent)
    agent.model = model
    agent.save()
    try:
        if is_as_published:
            publish_agent(agent.pk, actor=actor, note=f"Use the model {model.name}")
    except Problems:
        return False
    return is_as_published


@transaction.atomic
def _add_people() -> None:
    for username in PARTS:
        if not User.objects.filter(username=username).exists():
            create = (
                User.objects.create_superuser if username == ADMIN else User.objects.create_user
            )
            create(username)
    treasury = Group.objects.get_or_create(name="treasury")[0]
    for approver in User.objects.filter(username__in=APPROVERS):
        approver.groups.add(treasury)


def _sign_in_lines(address: str, actor: Caller) -> Iterator[str]:
    yield "Open a link to sign in as that person. The links can be used again and again."
    for username, part in PARTS.items():
        if user := User.objects.filter(username=username, is_active=True).first():
            link = create_link(user, Purpose.DEMO, actor=actor)
            yield f"  {f'{username} ({part})':<33} {address}{link}"


def _present_keys() -> dict[str, Any]:
    """Keys can be rotated. The ledger asks from its loop, where Django allows no query."""

    def read() -> dict[str, Any]:
        with closing(connection):
            return public_keys()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(read).result()
