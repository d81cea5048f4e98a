"""What every page of the console is built from. The pages are in each app's `admin` package."""

ENTER_CONSOLE = "core.enter_console"
"""Every role has this permission. `is_staff` plays no part."""
