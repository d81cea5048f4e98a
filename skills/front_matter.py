"""SKILL.md as people write it: YAML front matter that may be absent or not quite YAML."""

import re
from dataclasses import dataclass

import yaml
from django.utils.text import slugify
from django.utils.translation import gettext as _

from config.core.archives import as_text
from config.core.errors import Invalid, TooLarge, about
from config.core.text import one_line
from skills.limits import MAX_DESCRIPTION_LENGTH, MAX_FRONT_MATTER_LENGTH, MAX_NAME_LENGTH

SKILL_FILE = "SKILL.md"

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^---[ \t]*(\n|\Z)", re.MULTILINE)
_PLAIN_VALUE = re.compile(r"^([\w-]+):[ \t]+([^\s\"'|>].*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_NAME_LINE = re.compile(r"^name:.*(?:\n[ \t]+\S.*)*", re.MULTILINE)
_DESCRIPTION_LINE = re.compile(r"^description:[ \t]*(\S.*)", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Heading:
    name: str
    description: str
    warnings: tuple[str, ...]


def split(text: str) -> tuple[str | None, str]:
    """The front matter, if there is one, and the body."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not (opening and closing):
        return None, text
    return text[opening.end() : closing.start()], text[closing.end() :].lstrip("\n")


def read_heading(path: str, data: bytes, *, folder_name: str) -> Heading:
    front, body = split(as_text(path, data))
    warnings: list[str] = []
    if front is None:
        line = _DESCRIPTION_LINE.search(body)
        values = {"description": line[1] if line else _first_paragraph(body)}
        warnings.append(
            _("It has no front matter: the name is its folder's, the description from its text.")
        )
    else:
        values = _values(path, front, warnings)
    declared = values.get("name") or folder_name
    name = as_name(declared)
    description = one_line(values.get("description", ""))
    if not name or not description:
        raise Invalid(about(path, _("A skill needs a name and a description.")))
    if len(name) > MAX_NAME_LENGTH:
        raise TooLarge(about(path, _("A name has at most %d characters.") % MAX_NAME_LENGTH))
    if len(description) > MAX_DESCRIPTION_LENGTH:
        message = _("A description has at most %d characters.") % MAX_DESCRIPTION_LENGTH
        raise TooLarge(about(path, message))
    if name != declared:
        parts = {"declared": declared[:100], "name": name}
        warnings.append(_("The name “%(declared)s” is used as “%(name)s”.") % parts)
    return Heading(name, description, tuple(warnings))


def as_name(text: str) -> str:
    """Letters, digits and hyphens: it is also the skill's folder in a bundle."""
    return slugify(re.sub(r"[\W_]+", "-", text), allow_unicode=True)


def renamed(data: bytes, name: str) -> bytes:
    text = as_text(SKILL_FILE, data)
    front, _body = split(text)
    if front is None or not _NAME_LINE.search(front):
        return data
    return _NAME_LINE.sub(f"name: {name}", text, count=1).encode()


def _first_paragraph(body: str) -> str:
    prose = re.sub(r"(?m)^(#|---).*", "", body).strip()
    return prose.partition("\n\n")[0]


def _values(path: str, front: str, warnings: list[str]) -> dict[str, str]:
    """Only name and description mean anything here. Other keys stay in the file."""
    return {
        key: text_of(value)
        for key, value in read_pairs(path, front, warnings)
        if key in ("name", "description") and isinstance(value, yaml.ScalarNode)
    }


def text_of(scalar: yaml.Node) -> str:
    return re.sub("[\0\ud800-\udfff]", "\ufffd", scalar.value).strip()


def read_pairs(path: str, front: str, warnings: list[str]) -> list[tuple[str, yaml.Node]]:
    if len(front) > MAX_FRONT_MATTER_LENGTH:
        message = _("Front matter has at most %d characters.") % MAX_FRONT_MATTER_LENGTH
        raise TooLarge(about(path, message))
    try:
        root = yaml.compose(_PLAIN_VALUE.sub(_keep_number_signs, front), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 2 if mark else 2
        try:
            root = yaml.compose(_PLAIN_VALUE.sub(_as_block, front), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError, ValueError):
            where = f"{path}, " + _("line %d") % line
            raise Invalid(about(where, _("The front matter is not valid YAML."))) from None
        warnings.append(_("Line %d is not valid YAML, so it was read as plain text.") % line)
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    return [(key.value, value) for key, value in pairs if isinstance(key, yaml.ScalarNode)]


def _as_block(match: re.Match[str]) -> str:
    return f"{match[1]}: >-\n {' '.join(match[2].split())}"


def _keep_number_signs(match: re.Match[str]) -> str:
    """YAML would end "invoice #123" at the sign. A comment has a space after it."""
    return _as_block(match) if re.search(r"\s#\w", match[2]) else match[0]
