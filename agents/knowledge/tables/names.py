import re
import unicodedata
from collections.abc import Container

MAX_NAME_LENGTH = 60

# The words that DuckDB does not take as a bare name of a column or table.
_RESERVED = frozenset(
    """
    all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by
    case cast check collate collation column concurrently constraint create cross default
    deferrable desc describe distinct do else end except false fetch for foreign freeze from full
    glob group having ilike in initially inner intersect into is isnull join lambda lateral
    leading left like limit natural not notnull null offset on only or order outer overlaps pivot
    pivot_longer pivot_wider placing positional primary qualify references returning right select
    semi show similar some summarize symmetric table tablesample then to trailing true union
    unique unpack unpivot using variadic verbose when where window with
    """.split()  # noqa: SIM905
)


def sql_name(text: str, taken: Container[str] = (), *, fallback: str = "data") -> str:
    """A name that needs no quotes and is not among those taken: "Net (EUR)" gives net_eur."""
    plain = unicodedata.normalize("NFKC", text).lower().replace("%", " pct ").replace("#", " no ")
    name = "_".join(re.findall(r"[^\W_]+", plain))[:MAX_NAME_LENGTH].rstrip("_") or fallback
    if name[0].isdigit():
        name = f"_{name}"
    if name in _RESERVED:
        name = f"{name}_"
    unique, count = name, 1
    while unique in taken:
        count += 1
        unique = f"{name.rstrip('_')}_{count}"
    return unique
