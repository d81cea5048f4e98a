"""An agent in code is read as a bundle, so both have one set of keys and checks."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.utils.translation import gettext as _

from agents.bundles.files import read_files
from agents.bundles.reading import NOTES, PROMPT, SETTINGS, Bundle, read_bundle
from agents.code.extension import DeclaredAgent
from config.core import exact_json
from config.core.archives import Files
from config.core.errors import Invalid, Problems

_SETTINGS_LINE = re.compile(rf"^{re.escape(SETTINGS)}, line \d+[,:] ")


@dataclass(frozen=True)
class CodeAgent:
    package: str
    bundle: Bundle
    has_folder: bool

    @property
    def name(self) -> str:
        return self.bundle.settings.slug


def read_agent(declared: DeclaredAgent | Path, package: str) -> CodeAgent:
    files = read_files(declared) if isinstance(declared, Path) else _as_files(declared)
    has_folder = isinstance(declared, Path)
    with in_its_authors_terms(has_folder):
        return CodeAgent(package, read_bundle(files), has_folder)


def _as_files(declared: DeclaredAgent) -> Files:
    if not (isinstance(declared.prompt, str) and isinstance(declared.standing_notes, str)):
        raise Invalid(_("prompt and standing_notes must be text."))
    try:
        # JSON is YAML. Sorted, so that a set's order cannot pass for a change.
        text = exact_json.dumps(exact_json.loads(exact_json.canonical(declared.settings)), indent=1)
        texts = {SETTINGS: text, PROMPT: declared.prompt, NOTES: declared.standing_notes}
        return {name: text.encode() for name, text in texts.items()}
    except (TypeError, ValueError, ArithmeticError, RecursionError) as error:
        raise Invalid(_("Use only text, numbers, lists and dicts: %s.") % error) from None


@contextmanager
def in_its_authors_terms(has_folder: bool) -> Iterator[None]:
    """The author of `extension.agent()` wrote arguments, and has no files to look into."""
    try:
        yield
    except Problems as found:
        if has_folder:
            raise
        raise Problems([_by_argument(problem) for problem in found.problems]) from None


def _by_argument(problem: str) -> str:
    for file, argument in ((PROMPT, "prompt"), (NOTES, "standing_notes")):
        if problem.startswith(file):
            return argument + problem.removeprefix(file)
    return _SETTINGS_LINE.sub("", problem)
