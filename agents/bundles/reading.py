"""From a bundle's files to a checked Bundle. It touches neither database nor network."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import truediv
from typing import Any

import pydantic
from django.utils.translation import gettext as _

from agents.bundles.connector_files import OwnTools, read_own_tools
from agents.bundles.files import MAX_BUNDLE_MB, bundle_too_large
from agents.bundles.page import as_written
from agents.bundles.places import Place
from agents.bundles.plain_yaml import read_json, read_yaml
from agents.bundles.sections import SECTIONS, Part, Section
from agents.bundles.shapes import AgentFile, ServerEntry, ToolsFile, check_as_column
from agents.models import Agent
from config.core import exact_json
from config.core.archives import MB, Files, as_text
from config.core.checking import Shape, fault_message
from config.core.errors import Invalid, Problems, Refusal
from config.core.suggestions import instead_of_extra

SETTINGS, PROMPT, NOTES, TOOLS = "agent.yaml", "AGENTS.md", "MEMORY.md", "tools.json"
OWN_FILES = (SETTINGS, PROMPT, NOTES, TOOLS)
MAX_PROBLEMS = 200

_Reader = Callable[[str, str, list[str]], tuple[Any, Place]]


@dataclass(frozen=True)
class BundledServer:
    entry: ServerEntry
    place: Place
    url_place: Place
    own_tools: OwnTools = field(default_factory=OwnTools)


@dataclass(frozen=True)
class Bundle:
    settings: AgentFile
    place: Place
    """The top of agent.yaml."""
    prompt: str
    standing_notes: str
    servers: tuple[BundledServer, ...]
    """Those of agent.yaml and tools.json together."""
    sections: tuple[tuple[Section, Any], ...]
    """Each registered section, with what it read."""
    notices: tuple[str, ...]
    digest: str


def read_bundle(files: Files) -> Bundle:
    """Raises Problems, with all that is wrong in all of the files."""
    problems: list[str] = []
    prompt = standing_notes = ""
    settings = listed = None
    with _noting(problems):
        settings = _shaped(files, SETTINGS, read_yaml, _with_sections())
    with _noting(problems):
        prompt = _prose(files, PROMPT, "prompt")
    with _noting(problems):
        standing_notes = _prose(files, NOTES, "standing_notes") if NOTES in files else ""
    with _noting(problems):
        listed = _shaped(files, TOOLS, read_json, ToolsFile) if TOOLS in files else None
    servers = _servers(*settings, listed, problems) if settings else ()
    servers = _with_own_tools(servers, files, problems)
    sections = tuple(_sections(files, *settings, problems)) if settings else ()
    if problems or not settings:
        raise Problems(problems)
    of_servers = (notice for server in servers for notice in server.own_tools.notices)
    notices = (*_notices(files, settings[0]), *of_servers)
    digest = exact_json.digest(files)
    return Bundle(*settings, prompt, standing_notes, servers, sections, notices, digest)


def _with_sections() -> type[AgentFile]:
    keys: dict[str, Any] = {each.key: (each.shape | None, None) for each in SECTIONS if each.key}
    return pydantic.create_model("AgentFile", __base__=AgentFile, **keys) if keys else AgentFile


def _sections(
    files: Files, settings: AgentFile, top: Place, problems: list[str]
) -> Iterator[tuple[Section, Any]]:
    for section in SECTIONS:
        its_files = {name: data for name, data in files.items() if section.holds(name)}
        part = Part(getattr(settings, section.key, None), its_files)
        with _noting(problems):
            yield section, section.read(part, top / section.key)


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except Problems as found:
        problems += found.problems
    except Refusal as refusal:
        problems.append(refusal.message)


def _text(files: Files, name: str) -> str:
    if name not in files:
        raise Invalid(Place(name).says(_("A bundle needs this file.")))
    return as_text(name, files[name])


def _prose(files: Files, name: str, column: str) -> str:
    try:
        return check_as_column(Agent, column, _text(files, name).strip())
    except ValueError as error:
        raise Invalid(Place(name).says(error)) from None


def _shaped(files: Files, name: str, read: _Reader, shape: type[Shape]) -> tuple[Shape, Place]:
    problems: list[str] = []
    value, top = read(name, _text(files, name), problems)
    try:
        shaped = shape.model_validate(value)
    except pydantic.ValidationError as error:
        # A value that was misread is bound not to fit either, and one message is enough.
        misread = tuple(problems[:MAX_PROBLEMS])
        faults = error.errors()[:MAX_PROBLEMS]
        above = {fault["loc"][:depth] for fault in faults for depth in range(len(fault["loc"]))}
        for fault in faults:
            if fault["type"] == "too_short" and fault["loc"] in above:
                continue  # Pydantic counts only the items that fit.
            place = reduce(truediv, as_written(fault["loc"]), top)
            where = place.says("")
            if not any(problem.startswith(where) for problem in misread):
                words = _in_plain_words(fault)
                if fault["type"] == "extra_forbidden":
                    words += instead_of_extra(shape, place.path)
                problems.append(place.says(words))
    if problems:
        raise Problems(problems[:MAX_PROBLEMS])
    return shaped, top


def _in_plain_words(fault: Any) -> str:
    """Never the value itself: it may be a secret that was pasted in the wrong place."""
    keys = _("Write keys and values here, such as {key: value}.")
    kinds = _("Give it a kind: text, starters, form, card, approval or button.")
    return {
        "union_tag_not_found": kinds,
        "union_tag_invalid": kinds,
        "model_attributes_type": keys,
        "extra_forbidden": _("There is no such key."),
        "missing": _("This key is needed."),
        "string_type": _("Write text here. Put a number in quotes."),
        "int_type": _("Write a whole number in plain digits, such as 30."),
        "bool_type": _("Write true or false."),
        "decimal_parsing": _("Write a number in plain digits, such as 10000.50."),
        "tuple_type": _("Write a list here, such as [first, second]."),
        "model_type": keys,
        "dict_type": keys,
    }.get(fault["type"], fault_message(fault))


def _servers(
    settings: AgentFile, top: Place, listed: tuple[ToolsFile, Place] | None, problems: list[str]
) -> tuple[BundledServer, ...]:
    servers: dict[str, BundledServer] = {}
    for index, entry in enumerate(settings.mcp_servers):
        place = top / "mcp_servers" / index
        if entry.name in servers:
            problems.append((place / "name").says(_("This server is listed twice.")))
        servers[entry.name] = BundledServer(entry, place, place / "url")
    if listed:
        for name, address in listed[0].servers.items():
            place = listed[1] / "mcpServers" / name
            known = servers.get(name) or BundledServer(ServerEntry(name=name), place, place)
            if known.entry.url not in (None, address.url):
                problems.append((place / "url").says(_("agent.yaml gives another address.")))
            entry = known.entry.model_copy(update={"url": address.url})
            servers[name] = BundledServer(entry, known.place, place / "url")
    return tuple(servers.values())


def _with_own_tools(
    servers: tuple[BundledServer, ...], files: Files, problems: list[str]
) -> tuple[BundledServer, ...]:
    # A file is read anew for each server that names it.
    if sum(len(files.get(server.entry.file, b"")) for server in servers) > MAX_BUNDLE_MB * MB:
        raise bundle_too_large()
    return tuple(
        replace(server, own_tools=read_own_tools(server.entry, files, server.place, problems))
        for server in servers
    )


def _notices(files: Files, settings: AgentFile) -> Iterator[str]:
    known = tuple(section.folder for section in SECTIONS if section.folder)
    others = files.keys() - {server.file for server in settings.mcp_servers}
    unclaimed = (name for name in others if not any(each.holds(name) for each in SECTIONS))
    parts = {n if n.startswith(known) else "".join(n.partition("/")[:2]) for n in unclaimed}
    for part in sorted(parts):
        if part not in OWN_FILES:
            yield Place(part).says(_("This is no part of a bundle, so it is left out."))
