from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")

IDS_PER_QUERY = 500
"""Well below any database's limit on the parameters of one query."""


def in_chunks(items: Sequence[Item], size: int = IDS_PER_QUERY) -> Iterator[Sequence[Item]]:
    """What `itertools.batched` does from Python 3.12 on."""
    return (items[start : start + size] for start in range(0, len(items), size))
