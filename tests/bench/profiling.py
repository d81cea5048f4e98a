"""Where a server's time goes during a workload, from py-spy's samples."""

from __future__ import annotations

import re
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

SHOWN = 12
_FRAME = re.compile(r"(?P<function>.*) \((?P<file>.*?)(:\d+)?\)")
_LIBRARY = re.compile(r"/site-packages/(\w+)")


@contextmanager
def profiled(tree: Sequence[psutil.Process], checkout: Path, title: str) -> Iterator[None]:
    """Samples the thread that holds the GIL, so neither waiting nor the kernel's work counts."""
    server = next(process for process in tree if process.name() != "uv")
    with TemporaryDirectory() as folder:
        stacks = Path(folder, "stacks")
        options = ["--gil", "--nonblocking", "--full-filenames", "--rate=250", "--format=raw"]
        with subprocess.Popen(
            ["py-spy", "record", *options, f"--pid={server.pid}", f"--output={stacks}"],
            stdout=subprocess.DEVNULL,
        ) as sampler:
            try:
                yield
            finally:
                sampler.send_signal(signal.SIGINT)
        print(title, *summary(stacks.read_text(), checkout), sep="\n", file=sys.stderr)


def summary(stacks: str, checkout: Path) -> list[str]:
    calls: Counter[tuple[str, str]] = Counter()
    packages: Counter[str] = Counter()
    for line in stacks.splitlines():
        stack, _, count = line.rpartition(" ")
        package, function = _charged(stack.split(";"), checkout)
        calls[package, function] += int(count)
        packages[package] += int(count)
    total = packages.total()
    return [
        f"  {total} samples: "
        + ", ".join(f"{name} {count / total:.0%}" for name, count in packages.most_common(SHOWN)),
        *(f"  {count / total:4.0%} {' '.join(call)}" for call, count in calls.most_common(SHOWN)),
    ]


def _charged(frames: Sequence[str], checkout: Path) -> tuple[str, str]:
    """The product's innermost function, or the library's function that it called."""
    charged, is_in_library = ("python", ""), False
    for frame in filter(None, map(_FRAME.fullmatch, frames)):
        if library := _LIBRARY.search(frame["file"]):
            if not is_in_library:
                charged, is_in_library = (library[1], frame["function"]), True
        elif Path(frame["file"]).is_relative_to(checkout):
            charged, is_in_library = ("countersign", frame["function"]), False
    return charged
