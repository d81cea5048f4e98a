"""Settings that are mistyped."""

import runpy

import pytest

from tests.support.environment import ROOT


@pytest.fixture
def settings_with(monkeypatch, tmp_path):
    def read(**values):
        for name, value in {"HOME": str(tmp_path), **values}.items():
            monkeypatch.setenv(f"COUNTERSIGN_{name}", value)
        return runpy.run_path(str(ROOT / "config/settings.py"))

    return read


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PUBLIC_URL", "agents.example.com"),
        ("PUBLIC_URL", "https://example.com/agents"),
        ("PUBLIC_URL", "https://example.com:port"),
        ("HOME", __file__),
        ("TRUSTED_PROXIES", "proxy"),
        ("ALLOWED_NETWORKS", "*"),
        ("MAX_RUNS", "0"),
        ("MAX_SLOW_JOBS", "1.5"),
        ("DRAIN_SECONDS", "15s"),
        ("LEASE_SECONDS", "nan"),
        ("STRICT", "true"),
        ("EMAIL_TLS", "false"),
        ("LOG_LEVEL", "loud"),
        ("TIME_ZONE", "Berlin"),
        ("STDIO_COMMANDS", "npx erp-mcp"),
        ("STDIO_COMMANDS", '{"erp": {"command": "npx erp-mcp"}}'),
    ],
)
def test_a_bad_one_stops_start_up_and_is_named(settings_with, name, value):
    with pytest.raises(SystemExit, match=f"^COUNTERSIGN_{name} must"):
        settings_with(**{name: value})


def test_an_empty_one_is_the_default_and_capitals_do_not_turn_https_off(settings_with):
    found = settings_with(MAX_RUNS="", DRAIN_SECONDS="0", PUBLIC_URL="HTTPS://Agents.example.com/")

    assert (found["MAX_RUNS"], found["DRAIN_SECONDS"]) == (1000, 0)
    assert found["CSRF_TRUSTED_ORIGINS"] == ["https://agents.example.com"]
    assert found["SESSION_COOKIE_SECURE"]


def test_a_bad_database_address_is_named_without_its_password(settings_with, monkeypatch):
    for address in ("postgresql://me:se#cret/@db/name", "db.example/secret"):
        monkeypatch.setenv("DATABASE_URL", address)
        with pytest.raises(SystemExit, match=r"^DATABASE_URL must") as stop:
            settings_with()
        assert "cret" not in str(stop.value)
