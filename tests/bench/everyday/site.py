"""A filled installation with a real `serve`, and the ways in which people reach it."""

from contextlib import ExitStack, contextmanager

import httpx
from django.conf import settings
from django.db import connection
from django.test import Client

from config.core.setup import bring_up_to_date
from tests.bench.everyday import filling
from tests.bench.everyday.clock import Clock
from tests.bench.everyday.outside import Books, Model, Sink
from tests.support import builders
from tests.support.api import Api
from tests.support.server import Server, manage

PATIENCE_SECONDS = 600


class Size(int):
    """A count at this site's scale. `both` states it for the table's two columns."""

    both: str


class Site:
    def __init__(self, folder, scale, stack):
        self.folder, self.scale, self._stack = folder, scale, stack
        self.model, self.books, self.sink = map(stack.enter_context, (Model(), Books(), Sink()))
        self.server = Server(folder / "serve.log", env={})
        self.clock = Clock()
        self.description = ""

    def size(self, usual):
        size = Size(usual * self.scale)
        size.both = f"{usual:,} / {usual * 10:,}"
        return size

    def api(self, username, *groups):
        client = self._stack.enter_context(Api(self.server, builders.person(username, *groups)))
        client.timeout = PATIENCE_SECONDS
        return client

    def browser(self, username, *groups):
        """It asks for pages as a signed-in browser does, and draws none."""
        user = builders.person(username, *groups)
        (signed_in := Client()).force_login(user, "config.accounts.roles.RoleBackend")
        cookies = {name: cookie.value for name, cookie in signed_in.cookies.items()}
        cookies[settings.CSRF_COOKIE_NAME] = token = "t" * 32
        client = httpx.Client(
            base_url=self.server.url,
            cookies=cookies,
            headers={"X-CSRFToken": token},
            timeout=PATIENCE_SECONDS,
            trust_env=False,
        )
        return self._stack.enter_context(client)

    def time_page(self, what, client, path, showing="", times=5, **options):
        def open_it():
            assert showing in client.get(path).raise_for_status().text, f"{path}: no {showing}"

        self.clock.repeat(what, open_it, times, **options)

    def command(self, *arguments, **env):
        done = manage(*map(str, arguments), env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def publish_agent(self, slug, **fields):
        """An agent with no past, which has the tools of the server "books"."""
        agent = builders.draft_agent(*filling.model_and_books(), slug=slug, **fields)
        builders.publish(agent)
        return agent


@contextmanager
def running_site(folder, scale):
    with ExitStack() as stack:
        stack.callback(connection.close)
        bring_up_to_date()
        site = Site(folder, scale, stack)
        site.description = filling.fill(site)
        with site.server:
            yield site
        assert "Traceback" not in site.server.output, site.server.output
