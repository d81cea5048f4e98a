"""The tools with which a model loads its skills. They return text: nothing in a skill is run."""

import posixpath

from agents.arguments import BadArguments
from agents.skills.pins import LOAD_SKILL, READ_SKILL_FILE, pinned_rows
from config.core.database import in_database
from sessions.engine.builtins import BuiltinCall, BuiltinResult, BuiltinTool, register
from skills.contents import body_of, digests_of, text_of
from skills.front_matter import SKILL_FILE
from skills.models import Skill


def _skill(call: BuiltinCall) -> Skill:
    """The version that the run's snapshot pins. Whether it is enabled is read now."""
    pins = {pin.name: pin for pin in call.run.agent.snapshot.skills}
    pin = pins.get(call.arguments["name"])
    if pin is None:
        raise BadArguments(f"There is no such skill. The skills are: {', '.join(pins)}.")
    skill = pinned_rows([pin]).get(pin)
    if skill is None or not skill.enabled:
        raise BadArguments(f"The skill {pin.name} is disabled. Tell the user, and do not use it.")
    return skill


def _result(skill: Skill, path: str, text: str) -> BuiltinResult:
    used = {"skill": skill.name, "version": skill.version, "digest": skill.digest, "path": path}
    return BuiltinResult(text, output=used, subject=str(skill))


def _load(call: BuiltinCall) -> BuiltinResult:
    skill = _skill(call)
    parts = [body_of(skill)]
    if others := [path for path in digests_of(skill) if path != SKILL_FILE]:
        parts.append("\n".join([f"[Files of this skill, for {READ_SKILL_FILE}:]", *others]))
    if skill.has_scripts:
        parts.append("[Its scripts can be read, but not run. Never say that you ran one.]")
    return _result(skill, SKILL_FILE, "\n\n".join(parts))


def _read_file(call: BuiltinCall) -> BuiltinResult:
    skill = _skill(call)
    path = posixpath.normpath(call.arguments["path"].replace("\\", "/"))
    digest = digests_of(skill).get(path)
    if digest is None:
        raise BadArguments(f"That file is not in the skill {skill.name}.")
    text = text_of(digest)
    if text is None:
        raise BadArguments("That file is not text, or is larger than 1 MB, so it cannot be read.")
    return _result(skill, path, text or "The file is empty.")


register(
    BuiltinTool(
        name=LOAD_SKILL,
        description="Load the instructions of one of your skills, and the list of its files.",
        parameters={
            "type": "object",
            "properties": {"name": {"type": "string"}},
            "required": ["name"],
        },
        is_offered=lambda snapshot, _marks: bool(snapshot.skills),
        run=lambda call: in_database(_load, call),
    )
)
register(
    BuiltinTool(
        name=READ_SKILL_FILE,
        description="Read a file of a skill, by the skill's name and the file's path inside it.",
        parameters={
            "type": "object",
            "properties": {"name": {"type": "string"}, "path": {"type": "string"}},
            "required": ["name", "path"],
        },
        is_offered=lambda snapshot, _marks: bool(snapshot.skills),
        run=lambda call: in_database(_read_file, call),
    )
)
