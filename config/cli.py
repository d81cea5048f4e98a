"""The `countersign` command, which `manage.py` also runs."""

import atexit
import gc
import os
import sys

from config.core.collector import collect_garbage_rarely
from config.core.usage import about_itself


def main() -> None:
    if answer := about_itself(sys.argv[1:]):
        print(answer)
        return
    collect_garbage_rarely()
    atexit.register(gc.freeze)  # Or it would walk every module once more on the way out.
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    # The demo has a home of its own, and settings choose the home before any option is parsed.
    if sys.argv[1:2] == ["serve"] and "--demo" in sys.argv:
        os.environ["COUNTERSIGN_DEMO"] = "1"

    from django.core.management import execute_from_command_line

    execute_from_command_line(sys.argv)
