"""A sub-agent as a Markdown file: front matter, then its instructions."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

import yaml
from django.utils.text import Truncator, slugify
from django.utils.translation import gettext as _

from agents.bundles.places import Place
from agents.bundles.plain_yaml import write_yaml
from agents.bundles.shapes import check_as_column
from agents.models import Subagent
from agents.models.subagent import MAX_DESCRIPTION_LENGTH
from agents.snapshot import SubagentPin
from config.core.archives import as_bytes, as_text
from config.core.errors import Invalid
from config.core.text import one_line
from skills.front_matter import read_pairs, split, text_of

_TEXTS, _LISTS = ("name", "description", "agent"), ("tools", "disallowedtools")
_SEPARATORS = re.compile(r"[,;\uff0c、\n]")


@dataclass(frozen=True)
class SubagentFile:
    place: Place
    name: str
    description: str
    agent: str
    prompt: str
    tools: list[str] | None
    """As they were written. None stands for all of the parent's."""
    without: list[str]


def read_subagent(path: str, data: bytes, notices: list[str]) -> SubagentFile:
    front, body = split(as_text(path, data))
    if front is None:
        message = _("Begin it with a name and a description between two lines of ---.")
        raise Invalid(Place(path).says(message))
    warnings: list[str] = []
    place, nodes = _keys(path, front.replace("\xa0", " "), warnings)  # Pasted from a web page.
    name, description, agent = (_text(nodes.get(key), place / key) for key in _TEXTS)
    tools, without = (_names(nodes.get(key), place / key) for key in _LISTS)
    if agent and (tools is not None or without):
        raise Invalid((place / "tools").says(_("A published agent has its own tools.")))
    if agent and body.strip():
        warnings.append(_("A published agent has its own instructions, so the text is left out."))
    if not agent and not description:
        raise Invalid((place / "description").says(_("This key is needed.")))
    if not agent and not body.strip():
        raise Invalid(place.says(_("Write its instructions below the front matter.")))
    if len(description) > MAX_DESCRIPTION_LENGTH:
        warnings.append(_("The description is cut to %d characters.") % MAX_DESCRIPTION_LENGTH)
        description = Truncator(description).chars(MAX_DESCRIPTION_LENGTH)[:MAX_DESCRIPTION_LENGTH]
    name = _column("name", _short_name(name or _name_in(path), warnings), place / "name")
    prompt = "" if agent else _column("prompt", body.strip(), place)
    notices += map(place.says, warnings)
    return SubagentFile(place, name, description, agent, prompt, tools, without or [])


def write_subagent(pin: SubagentPin) -> bytes:
    kind = {"agent": pin.agent} if pin.agent else {"tools": list(pin.tools)}
    front = write_yaml({"name": pin.name, "description": pin.description, **kind})
    return as_bytes(f"---\n{front}---\n" + (f"\n{pin.prompt}\n" if pin.prompt else ""))


def _keys(path: str, front: str, warnings: list[str]) -> tuple[Place, dict[str, yaml.Node]]:
    nodes, others = {}, []
    for written, node in read_pairs(path, front, warnings):
        key = re.sub("[-_]", "", written.lower())
        if key in nodes:
            raise Invalid((Place(path) / written).says(_("This key is there twice.")))
        if key in (*_TEXTS, *_LISTS):
            nodes[key] = node
        else:
            others.append(written[:80])
    if others:
        warnings.append(_("These keys have no effect here: %s.") % ", ".join(others[:20]))
    return Place(path), nodes


def _text(node: yaml.Node | None, place: Place) -> str:
    if node is not None and not isinstance(node, yaml.ScalarNode):
        raise Invalid(place.says(_("Write text here, in quotes if it begins with a bracket.")))
    return one_line(text_of(node)) if node else ""


def _names(node: yaml.Node | None, place: Place) -> list[str] | None:
    if node is None:
        return None
    if isinstance(node, yaml.SequenceNode):
        return [_text(item, place) for item in node.value]
    if not isinstance(node, yaml.ScalarNode) or not (text := text_of(node)):
        message = _("List them, such as [ledger.pay, ledger.balance], or write [] for none.")
        raise Invalid(place.says(message))
    # Front matter that is not quite YAML is read as text, a list's brackets included.
    names = (name.strip().strip("\"'") for name in _SEPARATORS.split(text.strip("[]")))
    return list(filter(None, names))


def _name_in(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.name == "AGENTS.md" else file.stem


def _short_name(written: str, warnings: list[str]) -> str:
    if re.fullmatch(r"[\w-]+", written, re.ASCII) or not (name := slugify(written)):
        return written
    parts = {"declared": written[:100], "name": name}
    warnings.append(_("The name “%(declared)s” is used as “%(name)s”.") % parts)
    return name


def _column(name: str, value: str, place: Place) -> str:
    try:
        return check_as_column(Subagent, name, value)
    except ValueError as error:
        raise Invalid(place.says(error)) from None
