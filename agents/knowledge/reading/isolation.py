"""Work on a stranger's input runs in a process of its own, which can be measured and ended.

A thread cannot be stopped, and a native library that runs out of memory takes its process along.
"""

import faulthandler
import gc
import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.apps import apps
from django.conf import settings
from django.utils import translation
from django.utils.module_loading import import_string

from config.core.errors import Refusal

MB = 1024 * 1024
_WATCH_EVERY_SECONDS = 0.03
_PASSED_ON = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "PYTHONHOME")
"""The rest of the environment holds secrets."""


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_mb: int
    places: threading.Semaphore
    """How many may run at once, so that together they cannot exhaust the machine either."""


class OutOfTime(Exception):
    pass


class OutOfMemory(Exception):
    pass


class Crashed(Exception):
    """The message is the end of what the process printed."""


def run_isolated(function: str, *arguments: object, limits: Limits) -> Any:
    """Call a function, given by its dotted path, in an empty folder that is removed afterwards.

    It has translations, but no database and no other settings. A Refusal is raised again here.
    """
    with limits.places, TemporaryDirectory(prefix="countersign-") as name:
        folder = Path(name)
        language = {
            "LANGUAGE_CODE": translation.get_language() or settings.LANGUAGE_CODE,
            "LOCALE_PATHS": settings.LOCALE_PATHS,
        }
        request = (function, arguments, language, limits.seconds)
        (folder / "request").write_bytes(pickle.dumps(request))
        if _run_process(folder, limits) != 0:
            raise Crashed((folder / "log").read_bytes()[-2000:].decode(errors="replace"))
        answer = pickle.loads((folder / "answer").read_bytes())
    if isinstance(answer, Refusal | OutOfMemory):
        raise answer
    return answer


def _run_process(folder: Path, limits: Limits) -> int:
    import psutil

    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    environment["PYTHONPATH"] = os.pathsep.join(str(Path(path).resolve()) for path in sys.path)
    command = [sys.executable, "-c", f"from {__name__} import answer_request; answer_request()"]
    with (folder / "log").open("wb") as log:
        process = psutil.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    deadline = time.monotonic() + limits.seconds
    try:
        while (status := process.poll()) is None:
            if time.monotonic() > deadline:
                raise OutOfTime
            with suppress(psutil.NoSuchProcess):
                # On Windows a virtual environment's python only launches the real one.
                family = [process, *(process.children() if psutil.WINDOWS else ())]
                if sum(each.memory_info().rss for each in family) > limits.memory_mb * MB:
                    raise OutOfMemory
            time.sleep(_WATCH_EVERY_SECONDS)
    except BaseException:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()
        raise
    return status


def answer_request() -> None:
    """The other process's side."""
    function, arguments, language, seconds = pickle.loads(Path("request").read_bytes())
    # Ends this process even if the one that watches it has died.
    faulthandler.dump_traceback_later(seconds + 5, exit=True)
    # A sheet is millions of small objects, which the default setting would scan again and again.
    gc.set_threshold(200_000, 50, 50)
    settings.configure(**language)
    apps.populate([])
    try:
        answer = import_string(function)(*arguments)
    except (Refusal, OutOfMemory) as error:
        answer = error
    except MemoryError:
        answer = OutOfMemory()
    Path("answer").write_bytes(pickle.dumps(answer))
    os._exit(0)  # Taking the modules and a sheet's objects apart would only delay the answer.
