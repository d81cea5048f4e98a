"""A reader's terminal, beside a demo that is serving."""

import re
import subprocess
import sys

from tests.support.environment import ROOT
from tests.support.starting import child_environment

ADDRESS_IN_THE_MANUAL = "http://127.0.0.1:8000"

# `uv run` would install; the tests' own Python has everything. Any refusal fails a `curl`.
BEFORE = r"""
set -aeo pipefail
uv() { [ "$1 $2" = "run manage.py" ] && "$PYTHON" "$MANAGE" "${@:3}"; }
curl() { command curl --fail-with-body "$@"; }
"""
AFTER = "\nenv -0 > .environment"


class Terminal:
    """Files and variables last from one example to the next."""

    def __init__(self, folder, server, env):
        self.folder, self.server = folder, server
        own = {"PYTHON": sys.executable, "MANAGE": str(ROOT / "manage.py"), "no_proxy": "*"}
        self.env = child_environment(env | own)

    def run(self, example):
        """Fails unless it succeeds and prints what the manual shows, in which … is any text."""
        text = self._here(example.text)
        elsewhere = set(re.findall(r"https?://[\w.:-]+", text)) - {self.server.url}
        assert not elsewhere, f"{example.name} would leave the demo"
        is_shell = example.language == "sh"
        ended = subprocess.run(
            ["bash", "-c", BEFORE + text + AFTER] if is_shell else [sys.executable, "-c", text],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=120,
        )
        report = f"{example.name} printed:\n{ended.stdout}"
        assert ended.returncode == 0, report
        if example.output:
            shown = ".*".join(map(re.escape, self._here(example.output).strip().split("…")))
            assert re.fullmatch(shown, ended.stdout.strip(), re.DOTALL), report
        if is_shell:
            variables = (self.folder / ".environment").read_text("utf-8").split("\0")[:-1]
            self.env = dict(variable.split("=", 1) for variable in variables)

    def _here(self, text):
        return text.replace(ADDRESS_IN_THE_MANUAL, self.server.url)
