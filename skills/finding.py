"""From a tree of files to the skills in it. It touches neither database nor network."""

import hashlib
import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import IO

from django.utils.translation import gettext as _

from config.core import exact_json
from config.core.archives import Files, read_zip
from config.core.errors import Invalid, Problems, Refusal, TooLarge, about
from skills.front_matter import SKILL_FILE, as_name, read_heading, renamed
from skills.limits import (
    MAX_NAME_LENGTH,
    MAX_PATH_LENGTH,
    MAX_SKILLS_PER_SOURCE,
    skill_limits,
    source_limits,
)

_UNSAFE_PATH = re.compile(r"[\x00-\x1f\x7f\\:\ud800-\udfff]|(^|/)\.{0,2}(/|$)")


@dataclass(frozen=True)
class FoundSkill:
    folder: str
    name: str
    description: str
    files: Files
    """By their path inside the skill."""
    warnings: tuple[str, ...]

    @cached_property
    def digest(self) -> str:
        hashes = {path: hashlib.sha256(data).hexdigest() for path, data in self.files.items()}
        return exact_json.digest(hashes)


@dataclass
class Findings:
    skills: list[FoundSkill] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """One for each skill that is left out."""

    def require_a_skill(self) -> None:
        if not self.skills:
            raise Problems(self.problems or [_("It holds no SKILL.md, so there is no skill.")])


def find_in_archive(archive: IO[bytes], *, root_name: str) -> Findings:
    files = read_zip(archive, source_limits(), if_damaged=_("This is no undamaged zip archive."))
    return find_skills(files, root_name=root_name)


def find_skills(files: Files, *, root_name: str) -> Findings:
    """Each folder with a SKILL.md is one. `root_name` stands in for the top folder's name."""
    findings = Findings()
    folders = _by_skill_folder(files)
    by_name: dict[str, dict[str, FoundSkill]] = defaultdict(dict)
    for folder, its_files in folders.items():
        path = posixpath.join(folder, SKILL_FILE)
        try:
            skill = _read(folder, its_files, root_name)
        except Refusal as refusal:
            findings.problems.append(refusal.message)
            continue
        if folder and _nearest(folder, folders) is not None:
            note = _("It lies inside another skill, and is kept as a skill of its own.")
            findings.notes.append(about(path, note))
        first = by_name[skill.name].setdefault(skill.digest, skill)
        if first is not skill:
            note = _("It equals the skill in “%s”, so they are one.") % first.folder
            findings.notes.append(about(path, note))
    taken = set(by_name)
    for copies in by_name.values():
        rivals = list(copies.values())
        findings.skills += rivals if len(rivals) == 1 else _told_apart(rivals, taken, findings)
    return findings


def _by_skill_folder(files: Files) -> dict[str, Files]:
    heads = sorted(path for path in files if posixpath.basename(path) == SKILL_FILE)
    if len(heads) > MAX_SKILLS_PER_SOURCE:
        raise TooLarge(_("A source holds at most %d skills.") % MAX_SKILLS_PER_SOURCE)
    folders: dict[str, Files] = {posixpath.dirname(path): {} for path in heads}
    for path in sorted(files):
        if len(path) > 4 * MAX_PATH_LENGTH:
            raise _path_too_long(path)
        if (folder := _nearest(path, folders)) is not None:
            folders[folder][path.removeprefix(f"{folder}/")] = files[path]
    return folders


def _nearest(path: str, folders: dict[str, Files]) -> str | None:
    while path:
        path = path.rpartition("/")[0]
        if path in folders:
            return path
    return None


def _read(folder: str, files: Files, root_name: str) -> FoundSkill:
    where, limits = posixpath.join(folder, SKILL_FILE), skill_limits()
    if len(files) > limits.files:
        raise TooLarge(about(where, limits.too_many().message))
    if sum(map(len, files.values())) > limits.size:
        raise TooLarge(about(where, limits.too_large().message))
    for path in files:
        if len(path) > MAX_PATH_LENGTH:
            raise _path_too_long(posixpath.join(folder, path))
        if _UNSAFE_PATH.search(path):
            raise Invalid(about(f"{folder}/{path}", _("Not every system allows this file name.")))
    folder_name = posixpath.basename(folder) or root_name
    heading = read_heading(where, files[SKILL_FILE], folder_name=folder_name)
    return FoundSkill(folder, heading.name, heading.description, files, heading.warnings)


def _path_too_long(path: str) -> TooLarge:
    return TooLarge(about(path[:100], _("A path has at most %d characters.") % MAX_PATH_LENGTH))


def _told_apart(rivals: list[FoundSkill], taken: set[str], findings: Findings) -> list[FoundSkill]:
    """Each gets the folders that only it has before its name."""
    shared = set.intersection(*(set(skill.folder.split("/")) for skill in rivals))
    kept = []
    taken.discard(rivals[0].name)
    for skill in rivals:
        own = [part for part in skill.folder.split("/") if part not in shared]
        name, where = as_name("-".join([*own, skill.name])), f"{skill.folder}/{SKILL_FILE}"
        clash = _("A different skill is also named “%s”.") % skill.name
        if len(name) > MAX_NAME_LENGTH or name in taken:
            advice = _("Rename one of them.")
            findings.problems.append(about(where, f"{clash} {advice}"))
            continue
        taken.add(name)
        note = clash + " " + _("This one is kept as “%s”.") % name
        findings.notes.append(about(where, note))
        files = skill.files | {SKILL_FILE: renamed(skill.files[SKILL_FILE], name)}
        kept.append(replace(skill, name=name, files=files, warnings=(*skill.warnings, note)))
    return kept
