import socket
from contextlib import ExitStack
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.db import connection

from agents.code.loading import installed_code
from agents.llm.offers import offer_models_from_environment
from agents.startup import prepare_agents
from config.accounts.caller import Caller
from config.core.commands import TrustedCommand
from config.core.models import Installation
from config.core.setup import one_process_at_a_time
from config.core.usage import program
from config.serving.first_admin import first_admin_link
from config.serving.servers import SERVERS

ALL_INTERFACES = ("0.0.0.0", "::")


class Command(TrustedCommand):
    help = "Migrate and serve. Without REDIS_URL, run the background jobs too."

    def create_parser(self, prog_name: str, subcommand: str, **options: Any) -> CommandParser:
        # config.cli looks for the whole word "--demo".
        return super().create_parser(prog_name, subcommand, allow_abbrev=False, **options)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="where to listen (%(default)s)")
        parser.add_argument("--port", type=int, default=8000, help="on which port (%(default)s)")
        parser.add_argument("--demo", action="store_true", help="a sample company, in its own home")
        parser.add_argument(
            "--server", choices=SERVERS, default="uvicorn", help="the ASGI server (%(default)s)"
        )
        parser.add_argument("--strict", action="store_true", help="refuse to start on any failure")
        parser.add_argument(
            "--update-live", action="store_true", help="let agents in code change live values"
        )

    def execute(self, *args: Any, **options: Any) -> None:
        # Serving lies outside the command's own work, so that requests are not audited as its.
        self._lines: list[str] = []
        with ExitStack() as self._running:
            super().execute(*args, **options)
            connection.close()
            if not settings.REDIS_URL:
                from config.serving.jobs import embedded_jobs  # With Redis, Celery runs apart.

                self._running.enter_context(embedded_jobs())
            on_ready = partial(print, "\n".join(self._lines), flush=True)
            SERVERS[options["server"]](options["host"], options["port"], on_ready)
        self.stdout.write("Stopped.")

    def handle(self, *args: Any, **options: Any) -> None:
        host, port = options["host"], options["port"]
        if options["demo"] and not settings.DEMO:
            raise CommandError("Start the demo with `countersign serve --demo`: it needs its home.")
        require_free_port(host, port)
        if settings.REDIS_URL:
            require_redis()
        address = self._publish_address(host, port)
        self._lines += [f"Countersign is ready at {address}", f"Its home is {settings.HOME}"]
        actor = Caller.command(self.actor_name)
        with one_process_at_a_time():
            for model in offer_models_from_environment():
                self._lines.append(f"Added the model “{model}”, which uses {model.api_key_env}.")
        self._prepare_agents(actor, options["strict"] or settings.STRICT, options["update_live"])
        with one_process_at_a_time():
            if settings.DEMO:
                from config.serving.demo import running_demo  # It loads the MCP SDK, which is slow.

                self._lines += self._running.enter_context(running_demo(address, port, actor=actor))
            elif link := first_admin_link(actor):
                self._lines.append(f"Sign in as the administrator (works once): {address}{link}")
        self._lines.append(f"The API is described at {address}/api/v1/docs")
        if settings.DEMO:
            self._lines.append(f"For a token: COUNTERSIGN_DEMO=1 {program()} issue_token requester")
        if settings.REDIS_URL:
            self._lines.append("Background jobs need `celery -A config.celery worker --beat`.")
        self._lines.append("Press Ctrl-C to stop.")

    def _prepare_agents(self, actor: Caller, strict: bool, update_live: bool) -> None:
        found = prepare_agents(
            installed_code(), actor=actor, strict=strict, update_live=update_live
        )
        self._lines += [f"Published {version} from code." for version in found.published]
        if found.failures:
            listed = "".join(f"\n  - {failure}" for failure in found.failures)
            if strict:
                raise CommandError(f"The start-up check failed, so nothing is served:{listed}")
            self.stderr.write(f"The start-up check failed. The sound agents are served.{listed}")

    def _publish_address(self, host: str, port: int) -> str:
        name = "127.0.0.1" if host in ALL_INTERFACES else f"[{host}]" if ":" in host else host
        settings.ALLOWED_HOSTS.append(name)
        Installation.objects.update(served_at=f"http://{name}:{port}")
        return settings.PUBLIC_URL or f"http://{name}:{port}"


def require_free_port(host: str, port: int) -> None:
    if not 0 < port < 65536:
        raise CommandError("--port must be between 1 and 65535.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise CommandError(f"Cannot listen on {host}:{port}: {error.strerror}") from None


def require_redis() -> None:
    import redis

    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=5) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        raise CommandError(f"Redis (REDIS_URL) does not answer: {error}") from None
