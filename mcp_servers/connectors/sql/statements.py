"""Finds a statement's `:parameters`, and refuses all but one statement that only reads."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from django.utils.translation import gettext as _

DIALECTS = {"postgresql": "postgres", "mysql": "mysql", "mssql": "tsql"}
"""By the scheme of a server's address."""

_WORD = re.compile(r"[^\W\d]\w*")
_PARAMETER = re.compile(r"(?<![\w\])]):([^\W\d]\w*)")
"""Not the colon of a slice, as in `list[1:n]`."""
_RUNNING_COMMENT = re.compile(r"/\*M?!")
_WRITING = frozenset({"insert", "update", "delete", "merge", "into"})
_STARTING_IN_TSQL = frozenset(
    """
    add alter backup begin break bulk checkpoint close commit continue create dbcc deallocate
    declare deny disable drop enable exec execute goto grant if kill open opendatasource openquery
    openrowset print raiserror readtext receive reconfigure restore return revert revoke rollback
    save send set setuser shutdown truncate updatetext use waitfor while writetext
    """.split()  # noqa: SIM905
)
"""SQL Server needs no semicolon before another statement, and has no read-only transaction."""
_JOINING = ("union", "intersect", "except", "all", "distinct")


class BadStatement(ValueError):
    pass


@dataclass(frozen=True, slots=True)
class Statement:
    pieces: tuple[str, ...]
    """The text before, between and after the parameters."""
    names: tuple[str, ...]
    """In order, once for each use."""

    def marked(self, mark: Callable[[str], str]) -> str:
        """With the driver's mark in place of each parameter. No value ever enters the text."""
        marks = [*map(mark, self.names), ""]
        return "".join(piece + each for piece, each in zip(self.pieces, marks, strict=True))


@dataclass(frozen=True, slots=True)
class _Token:
    start: int
    end: int
    code: str
    """In lower case. Empty for a string or a quoted name."""


@lru_cache(256)
def read_statement(text: str, scheme: str) -> Statement:
    """Raises BadStatement."""
    tokens = _tokens(text, scheme)
    while tokens and tokens[-1].code == ";":
        tokens.pop()
    colons = (token.start for token in tokens if token.code == ":")
    found = [match for start in colons if (match := _PARAMETER.match(text, start))]
    name_starts = {match.start(1) for match in found}
    _check_only_reads([token.code for token in tokens if token.start not in name_starts], scheme)
    if scheme == "mysql" and _RUNNING_COMMENT.search(text):
        raise BadStatement(_("MySQL runs what is in a /*! comment. Take it out."))
    edges = [0, *(edge for match in found for edge in match.span()), tokens[-1].end]
    pieces = tuple(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return Statement(pieces, tuple(match[1] for match in found))


def _tokens(text: str, scheme: str) -> list[_Token]:
    import sqlglot  # It takes a fifth of a second to load.

    try:
        tokens = sqlglot.tokenize(text, DIALECTS[scheme])
    except sqlglot.TokenError:
        raise BadStatement(_("A quotation mark or a comment is not closed.")) from None
    return [
        _Token(
            token.start,
            token.end + 1,
            "" if _is_quoted(token.token_type.name, text[token.end]) else token.text.lower(),
        )
        for token in tokens
    ]


def _is_quoted(kind: str, last_character: str) -> bool:
    return kind.endswith(("STRING", "IDENTIFIER")) and last_character in "'\"`]$"


def _check_only_reads(codes: list[str], scheme: str) -> None:
    if next((code for code in codes if code != "("), "") not in ("select", "with"):
        raise BadStatement(_("The statement must begin with SELECT or WITH."))
    if ";" in codes or _count_queries(codes) > 1:
        raise BadStatement(_("Enter exactly one statement."))
    barred = _WRITING | _STARTING_IN_TSQL if scheme == "mssql" else _WRITING
    for word in _WORD.findall(" ".join(codes)):
        if word in barred:
            message = _("The statement may only read, so it cannot have %s. Quote such a name.")
            raise BadStatement(message % word.upper())


def _count_queries(codes: list[str]) -> int:
    count = depth = 0
    for before, code in pairwise(["", *codes]):
        depth += (code == "(") - (code == ")")
        count += code == "select" and depth == 0 and before not in _JOINING
    return count
