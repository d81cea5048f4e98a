"""The `countersign` command, which `manage.py` also runs."""

import atexit
import gc
import os
import sys

from config.core.usage import about_itself


def main() -> None:
    if answer := about_itself(sys.argv[1:]):
        print(answer)
        return
    # The collector would spend a third of a command's time walking modules that stay for good:
    # again and again while they load, and once more on the way out.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    # The demo has a home of its own, and settings choose the home before any option is parsed.
    if sys.argv[1:2] == ["serve"] and "--demo" in sys.argv:
        os.environ["COUNTERSIGN_DEMO"] = "1"

    from django.core.management import execute_from_command_line

    execute_from_command_line(sys.argv)
