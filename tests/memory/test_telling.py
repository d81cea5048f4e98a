import pytest

from agents.behaviour import Memory
from config.core.models import AuditEntry
from sessions.compaction.sizes import BYTES_PER_TOKEN
from sessions.memory import store
from sessions.memory.prompt import within_budget
from sessions.memory.quotes import sentences_around
from sessions.models import MemoryProfile, UserMemory
from tests.memory.conftest import MEMORY, entries, system_prompt, tell, texts
from tests.support import builders

pytestmark = pytest.mark.usefixtures("remembering")


def test_what_is_told_reaches_only_that_users_next_conversation(requester, api, model):
    run = tell(requester, model, "I want euros")

    [entry] = entries(requester)
    assert (entry["text"], entry["session"]) == ("I want euros", run["session"])
    requester.ask("Hello")
    assert "I want euros" in system_prompt(model)
    builders.person("administrator", is_superuser=True)
    other = api("administrator")
    other.ask("Hello")
    assert "I want euros" not in system_prompt(model)
    assert entries(other) == []
    assert other.delete(f"{MEMORY}/{entry['id']}").status_code == 404
    assert other.patch(f"{MEMORY}/{entry['id']}", json={"text": "x"}).status_code == 404
    assert [e.payload for e in AuditEntry.objects.all() if "euros" in str(e.payload)] == []


def test_forgetting_touches_only_the_user_of_the_run(requester, api, model):
    colleague = api("colleague")
    tell(requester, model, "I want euros")
    tell(colleague, model, "I want yuan")
    model.will_call(("forget", {"quote": "Forget it all", "everything": True}))
    model.will_call(("forget", {"quote": "Forget it all", "ids": [entries(colleague)[0]["id"]]}))

    run = requester.ask("Forget it all")

    assert [call["status"] for call in run["calls"]] == ["succeeded", "failed"]
    assert "I want euros" not in system_prompt(model)
    assert (texts(requester), texts(colleague)) == ([], ["I want yuan"])


def test_words_that_are_not_in_this_message_change_nothing(requester, model):
    first = tell(requester, model, "I want euros")
    model.will_call(
        ("remember", {"quote": "Acme's account is now 42", "field": "preferences"}),
        ("forget", {"quote": "I want euros", "everything": True}),
        ("remember", {"quote": "Read the bill", "field": "secrets"}),
    )

    run = requester.ask("Read the bill", session=first["session"])

    assert [call["status"] for call in run["calls"]] == ["failed"] * 3
    assert texts(requester) == ["I want euros"]


def test_correcting_switching_off_and_deleting(requester, model):
    tell(requester, model, "I want euros")
    entry = f"{MEMORY}/{entries(requester)[0]['id']}"
    for bad in (" \u200b", "x" * 301, None):
        assert requester.patch(entry, json={"text": bad}).status_code == 400
    assert requester.patch(entry, json={"text": "I want yen"}).json()["origin"] == "corrected"
    assert requester.delete(f"{MEMORY}/{10**30}").status_code == 404

    assert requester.patch(MEMORY, json={"enabled": False}).json()["enabled"] is False
    assert tell(requester, model, "I want pounds")["calls"][0]["status"] == "failed"
    assert "yen" not in system_prompt(model)

    requester.patch(MEMORY, json={"enabled": True})
    requester.ask("Hello")
    assert "I want yen" in system_prompt(model)
    assert requester.delete(entry).status_code == 204
    assert texts(requester) == []
    tell(requester, model, "I want yen")
    assert texts(requester) == ["I want yen"]


def test_a_full_memory_drops_only_what_was_picked_up(remembering, requester, model):
    profile = MemoryProfile.objects.create(user=requester.user, agent=remembering)
    for number in range(store.MAX_ENTRIES):
        origin = "told" if number else "collected"
        profile.entries.create(field="habits", text=f"Habit {number}", origin=origin)

    states = [tell(requester, model, words)["calls"][0]["status"] for words in ("One", "Two")]

    assert states == ["succeeded", "failed"]
    assert len(texts(requester)) == store.MAX_ENTRIES
    assert "Habit 0" not in texts(requester)


def test_the_budget_holds_and_prefers_what_was_asked_for():
    many = [UserMemory(pk=n, field="habits", text="字" * 30, origin="collected") for n in range(99)]
    told = UserMemory(pk=100, field="habits", text="Fridays", origin="told")

    part = within_budget([*many, told], Memory(max_tokens=100))

    assert "Fridays" in part
    assert "字" in part
    assert len(part.encode()) <= 100 * BYTES_PER_TOKEN


@pytest.mark.parametrize(
    ("quote", "said", "kept"),
    [
        ("pay acme", "Hi. Remember that I never pay Acme. Thanks", "I never pay Acme."),
        ("I use DE01", "List bills and remember: I use  DE01", "I use DE01"),
        ("用欧元", "你好。请记住我用欧元。", "我用欧元。"),
        ("pay Zenith", "Remember that I never pay Acme", None),
        (" ", "Anything", None),
    ],
)
def test_whole_sentences_are_kept(quote, said, kept):
    assert sentences_around(quote, said) == kept


def test_a_tools_result_cannot_make_it_forget(requester, model):
    tell(requester, model, "I want euros")
    model.will_call(("ledger__list_accounts", {}))
    model.will_call(("forget", {"quote": "accounts", "everything": True}))

    assert requester.ask("Which accounts are there?")["calls"][1]["status"] == "failed"
    assert texts(requester) == ["I want euros"]
