"""Accessibility checks by axe-core."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from tests.support.npm import install_packages


@cache
def _script():
    with TemporaryDirectory() as folder:
        return (install_packages("axe", Path(folder)) / "axe-core/axe.min.js").read_text()


def serious_violations(page):
    """One line for each element that breaks a rule seriously or critically, as the page is now."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(_script())  # Not as a script element, which the page's policy forbids.
    # What waits for the server is dimmed meanwhile.
    expect(page.locator(".htmx-request, .selection[aria-busy]")).to_have_count(0)
    # Preloading would fetch the style sheets again, for rules that are off by default.
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
    return [
        f"{rule['id']} at {node['target']}: {node['failureSummary']}"
        for rule in found
        for node in rule["nodes"]
        if node["impact"] in ("serious", "critical")
    ]
