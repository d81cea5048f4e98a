import json
import re

import pytest

from agents.code.loading import installed_code
from sessions.middleware.masking import Masker
from tests.docs.manual import example
from tests.files.steps import upload
from tests.support import builders
from tests.support.api import Api, pay
from tests.support.server import Server
from tests.support.starting import shared_database

CARD = "4111 1111 1111 1111"
KINDS = ["card", "bank_account", "id_number"]


@pytest.mark.parametrize(
    "number", [CARD, "DE89 3704 0044 0532 0130 00", "11010519491231002X", "536-90-4399"]
)
def test_a_number_is_masked_and_nothing_around_it(number):
    masker, text = Masker(KINDS, "s"), f"{number}, 1200.50 on 2026-03-01 for INV-2026-000123"

    assert re.fullmatch(r"\[[A-Za-z-]+\]" + text.removeprefix(number), masker.mask(text))
    assert masker.unmask(masker.mask(text)) == text


def test_the_documented_example_with_logging_and_masking(
    transactional_db, agent, model, ledger, tmp_path, settings
):
    (tmp_path / "house.py").write_text(example("developers/code.md#middleware python"))
    builders.change(agent, masking=KINDS, middleware=["logging", "house_rules"])
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        settings.EXTENSIONS = ["house"]
        installed_code.cache_clear()
        builders.publish(agent)
        installed_code.cache_clear()
    env = shared_database() | {"PYTHONPATH": str(tmp_path), "COUNTERSIGN_EXTENSIONS": "house"}
    with Server(tmp_path / "log", env=env) as server, Api(server, builders.person("u")) as user:
        assert user.ask("ping")["output"] == "pong"
        assert user.ask(f"Hi {CARD}")["output"] == f"You said: Hi {CARD}"
        assert user.ask(pay(1, "Zenith"))["calls"][0]["status"] == "denied"
        assert user.ask(pay(1, "[MASKED-CARD-abcdefghijkl]"))["calls"][0]["status"] == "failed"

        run = user.ask(f'call pay {{"payee": "{CARD}", "amount": 5, "account": "{CARD}"}}')
        [approval] = run["approvals"]
        final = {"payee": CARD, "amount": 5, "account": 4111111111111111, "memo": "via agent"}
        assert approval["arguments"] == final
        user.approve(approval)
        assert user.finished(run)["status"] == "completed"
        assert ledger.paid == [(CARD, 5)]

        mapping = {"payee": "payee", "amount": "amount"}
        asked = {"tool": "ledger__pay", "sql": "FROM list", "arguments": mapping}
        model.will_call(("call_for_each_row", asked))
        user.ask("Pay", files=[upload(user, "list.csv", b"payee,amount\nZenith,1\nAcme,2\n")])
        [row] = [a for a in user.get("/approvals").json()["results"] if a["status"] == "pending"]
        assert row["arguments"] == {"payee": "Acme", "amount": 2, "memo": "via agent"}

    assert not re.search(r"4111 ?1111", json.dumps(model.requests) + server.output)
    assert "tool=ledger.pay outcome=succeeded" in server.output
