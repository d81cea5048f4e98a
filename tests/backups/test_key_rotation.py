from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from agents.models import LanguageModel
from config.core import key_rotation
from config.core.audit import verify_chain
from config.core.encryption import cipher, encryption_keys
from config.core.home import new_encryption_key, read_keys, save_keys
from config.core.models import AuditEntry
from tests.support.api import pay
from tests.support.builders import add_model, change


def rotate():
    call_command("rotate_encryption_key", "--shared-home", stdout=(said := StringIO()))
    return said.getvalue()


def secrets():
    return [
        sorted(field.model._base_manager.values_list("pk", field.name))
        for field in key_rotation.secret_fields()
    ]


@pytest.fixture
def own_keys(db, settings, tmp_path, monkeypatch):
    save_keys(tmp_path, read_keys(settings.HOME))
    settings.HOME = tmp_path
    monkeypatch.setattr(key_rotation, "SETTLE_SECONDS", 0)
    monkeypatch.setattr(key_rotation, "BATCH_SIZE", 2)
    for number in range(3):
        add_model("https://model.invalid/v1", name=f"model{number}", api_key=f"sk-{number}")


def test_an_interrupted_rotation_loses_nothing_and_the_next_retires_every_old_key(
    own_keys, monkeypatch
):
    before, [old], real = secrets(), encryption_keys(), key_rotation._replace
    left = iter(range(3))
    with monkeypatch.context() as patched:
        patched.setattr(key_rotation, "_replace", lambda *a: real(*a) / (2 - next(left)))
        with pytest.raises(ZeroDivisionError):
            rotate()
    assert (secrets(), encryption_keys()[1:]) == (before, [old])

    rotate()

    assert (secrets(), len(encryption_keys()), old in encryption_keys()) == (before, 1, False)
    verify_chain()
    entry = AuditEntry.objects.get(action="encryption_key.rotated")
    assert (entry.actor, len(entry.payload["retired"])) == ("(command rotate_encryption_key)", 2)


def test_a_secret_that_is_saved_meanwhile_is_neither_undone_nor_stranded(own_keys, monkeypatch):
    [old], real = encryption_keys(), key_rotation._replace

    def store_late_under_the_old_key():
        value = cipher(old).encrypt(b"agents.languagemodel.api_key:sk-late").decode()
        with connection.cursor() as cursor:
            cursor.execute("UPDATE ac_model SET api_key = %s WHERE name = 'model1'", [value])

    def replace_after_an_edit(*args):
        LanguageModel.objects.filter(name="model0").update(api_key="sk-edited")
        return real(*args)

    monkeypatch.setattr(key_rotation, "_replace", replace_after_an_edit)
    monkeypatch.setattr(key_rotation.presence, "keys_of_other_processes", lambda: ["server"])
    monkeypatch.setattr(key_rotation, "wait_for_earlier_writes", store_late_under_the_old_key)
    rotate()

    keys = LanguageModel.objects.order_by("name").values_list("api_key", flat=True)
    assert list(keys) == ["sk-edited", "sk-late", "sk-2"]


def test_keys_in_the_environment_are_rotated_in_steps(own_keys, settings, monkeypatch):
    monkeypatch.setattr(key_rotation, "_keys_of_other_processes", list)  # The tests' own server.
    before, [old], new = secrets(), encryption_keys(), new_encryption_key()
    settings.ENCRYPTION_KEYS = [old]
    with pytest.raises(CommandError, match="holds one key"):
        rotate()
    settings.ENCRYPTION_KEYS = [new_encryption_key()]
    LanguageModel.objects.filter(name="model0").update(api_key="sk-0")
    settings.ENCRYPTION_KEYS = [new, old]
    with pytest.raises(CommandError, match=r"No key opens agents\.LanguageModel\.api_key"):
        rotate()
    LanguageModel.objects.filter(name="model0").update(api_key="sk-0")

    assert "No value needs another key" in rotate()

    settings.ENCRYPTION_KEYS = [new]
    assert secrets() == before
    verify_chain()


def test_a_running_server_follows_the_file_and_is_noticed_if_it_lacks_a_key(
    agent, requester, settings, monkeypatch
):
    change(agent.model, api_key="sk-first")
    [approval] = requester.ask(pay())["approvals"]
    settings.ENCRYPTION_KEYS = [new_encryption_key(), *encryption_keys()]
    with pytest.raises(CommandError, match="A running process encrypts with the key"):
        rotate()
    settings.ENCRYPTION_KEYS = []
    monkeypatch.setattr(key_rotation, "SETTLE_SECONDS", 0)

    assert "Waiting" in rotate()

    requester.approve(approval)
    requester.approval_in(approval, "succeeded")
    verify_chain()
