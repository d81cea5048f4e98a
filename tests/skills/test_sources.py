"""Syncing from git and from marketplaces."""

import json
from base64 import b64encode
from ipaddress import ip_network

import pytest
from django.utils import timezone

from skills.catalogue import save_source, set_installed
from skills.contents import body_of, changed_files, files_of
from skills.models import Skill, SyncTask
from skills.sources import Fetched, SourceKind, source_kinds
from tests.skills.support import add_source, caller, latest, skill_md, sync, work
from tests.support.builders import TRUSTED

RECON = {"finance/recon/SKILL.md": skill_md("recon", "Old."), "finance/recon/scripts/m.py": "1"}


def test_an_upstream_change_makes_a_new_version_and_no_change_makes_none(host):
    source = add_source(host.commit(RECON | {"hr/SKILL.md": skill_md("hr")}), folder="finance")
    assert (work(source).state, sync(source).state) == ("done", "done")
    [first] = Skill.objects.all()
    assert (first.has_scripts, files_of(first)["scripts/m.py"]) == (True, b"1")

    host.commit({"finance/recon/SKILL.md": skill_md("recon", "New.")})

    assert "recon changed, and is now version 2." in sync(source).notes
    assert list(changed_files(first, latest()["recon"])) == [
        ("SKILL.md", skill_md("recon", "Old."), skill_md("recon", "New."))
    ]


@pytest.mark.parametrize("ref", ["stable", "v1", "commit"])
def test_a_ref_is_a_branch_a_tag_or_a_commit(host, ref):
    url = host.commit(RECON)
    host.git("branch", "stable")
    host.git("tag", "-a", "v1", "-m", "First")
    ref = host.git("rev-parse", "HEAD") if ref == "commit" else ref
    host.commit({"finance/recon/SKILL.md": skill_md("recon", "New.")})

    assert work(add_source(url, ref=ref)).error == ""
    assert body_of(latest()["recon"]) == "Old."


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"ref": "nope"}, "no branch"),
        ({"folder": "nope"}, "no folder"),
        ({"folder": ".."}, "inside"),
    ],
)
def test_a_wrong_setting_fails_at_once(host, fields, told):
    task = work(add_source(host.commit(RECON), **fields))
    assert task.state == "failed"
    assert told in task.error


def test_a_source_that_is_down_is_retried_ever_later_and_its_skills_stay(host):
    source = add_source(host.commit(RECON))
    work(source)
    host.status, waits = 503, []

    while (task := sync(source)).state == "retrying":
        waits.append((task.due_at - timezone.now()).total_seconds())

    assert waits == pytest.approx([10, 30, 120, 600, 1800, 7200], abs=9)
    assert (task.state, body_of(latest()["recon"])) == ("failed", "Old.")
    host.status = None
    assert sync(source).state == "done"


def test_an_operators_source_reaches_a_private_address_only_if_it_is_allowed(host, settings):
    settings.ALLOWED_NETWORKS = []
    url, operator = host.commit(RECON), caller("operator", "operators")
    for kind in ("git", "s3", "marketplace"):
        source = add_source(url, kind, operator, name=kind, bucket="skills")
        assert "private or local" in work(source).error
    source.ref = "main"
    save_source(source, actor=caller("integrator", "integrators"))
    assert "private or local" in work(source).error
    assert host.authorizations == []

    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.1/32")]
    assert work(add_source(url, actor=operator)).state == "done"


def test_a_small_repository_that_unpacks_past_the_limit_is_refused(host):
    url = host.commit(RECON | {"zeros.bin": bytes(51 * 1024 * 1024)})
    assert "at most 50 MB" in work(add_source(url)).error


def test_a_small_repository_that_lists_a_billion_files_is_refused(host):
    url = host.commit(RECON)
    tree = host.git("rev-parse", "HEAD:finance")
    for _level in range(9):
        tree = host.git("mktree", input="".join(f"040000 tree {tree}\t{n}\n" for n in range(10)))
    host.git("branch", "wide", host.git("commit-tree", tree, "-m", "Wide"))
    assert "at most 5000 files" in work(add_source(url, ref="wide")).error


def test_a_link_is_left_out_with_a_note(host):
    host.commit(RECON)
    (host.root / "skills/finance/recon/link.md").symlink_to("SKILL.md")
    task = work(add_source(host.commit({})))
    assert "link.md" not in files_of(latest()["recon"])
    assert "Links and submodules" in task.notes[-1]


def test_a_marketplace_is_browsed_and_then_installed_from(host):
    plugins = [
        {"name": "finance", "source": "./finance", "description": "For the close"},
        {"name": "hr", "source": "./", "skills": ["./hr"]},
    ]
    index = {".claude-plugin/marketplace.json": json.dumps({"plugins": plugins})}
    source = add_source(host.commit(RECON | index | {"hr/SKILL.md": skill_md("hr")}), "marketplace")
    work(source)
    source.refresh_from_db()
    assert ([offer["name"] for offer in source.offers], latest()) == (["finance", "hr"], {})

    for name, installed, expected in [
        ("finance", True, {"recon"}),
        ("hr", True, {"recon", "hr"}),
        ("finance", False, {"hr"}),
    ]:
        set_installed(source.pk, name, installed=installed, actor=TRUSTED)
        assert (work(source).error, set(latest())) == ("", expected)


def test_an_address_in_an_index_is_guarded_and_gets_no_credentials(host, settings):
    settings.ALLOWED_NETWORKS = []
    entry = {"name": "finance", "source": {"source": "url", "url": host.commit(RECON)}}
    (host.root / "marketplace.json").write_text(json.dumps({"plugins": [entry]}))
    url = f"{host.base_url}/marketplace.json"
    source = add_source(url, "marketplace", secret="t0ken", installed="finance")
    assert "private or local" in work(source).error
    assert host.authorizations == [f"Basic {b64encode(b'git:t0ken').decode()}"]

    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.1/32")]

    assert (sync(source).error, set(latest())) == ("", {"recon"})
    assert set(host.authorizations[2:]) == {None}


class Handbook(SourceKind):
    fields = ("folder",)

    def fetch(self, source):
        return Fetched({"SKILL.md": skill_md(source.folder).encode()})


def test_a_package_adds_a_kind_of_source_by_entry_point(db, tmp_path, monkeypatch, request):
    (info := tmp_path / "handbook-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: handbook\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        f"[countersign.skill_sources]\nhandbook = {__name__}:Handbook\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    source_kinds.cache_clear()
    request.addfinalizer(source_kinds.cache_clear)

    assert work(add_source("", "handbook", folder="travel")).state == SyncTask.State.DONE
    assert set(latest()) == {"travel"}
