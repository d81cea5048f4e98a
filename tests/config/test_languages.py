# ruff: noqa: RUF001
import ast
import re
import shutil
from collections import Counter
from datetime import UTC, datetime
from itertools import product

import polib
import pytest
from django.core.management import call_command
from django.db import transaction
from django.template import Context, Template
from django.utils import translation

from agents.alerts import raise_alert
from agents.rules.conditions import Op
from agents.rules.rule import Rule
from config.accounts.caller import Caller
from config.accounts.models import User
from config.core.errors import Conflict
from config.core.models import Notice
from config.core.stored_text import translated
from sessions.approvals.decisions import decide_call
from sessions.models import ToolCall
from tests.support.api import pay
from tests.support.builders import change, person
from tests.support.environment import require_program

CATALOGUE = "locale/zh_Hans/LC_MESSAGES/django"
PLACEHOLDER = re.compile(r"%%|%(?:\(\w+\))?[.\d]*[sdfg]|\{\w*\}|</?(?:code|strong)>")
GETTEXT = re.compile(r"(\w+\.)*(_|n?p?gettext(_lazy|_noop)?)")
CHINESE_BROWSER = {"Accept-Language": "zh-CN,zh;q=0.9,en;q=0.8"}


def texts(entries):
    return {(e.msgctxt, e.msgid): e.msgstr or e.msgstr_plural.get(0) for e in entries}


def unnamed(placeholders):
    """These are filled in order."""
    return [each for each in placeholders if not re.match(r"%\(|\{\w", each)]


def test_every_marked_string_is_translated_and_compiled(settings, tmp_path):
    require_program("xgettext")
    package = settings.PACKAGE_DIR
    folders = [path.parent for path in package.parent.glob("*/__init__.py")]
    for folder in [*folders, package.parent / "templates"]:
        shutil.copytree(folder, tmp_path / folder.name, ignore=shutil.ignore_patterns("*.pyc"))
    settings.PACKAGE_DIR = tmp_path / "config"
    settings.LOCALE_PATHS = [tmp_path / "config/locale"]

    call_command("translations")

    fresh = polib.pofile(tmp_path / f"config/{CATALOGUE}.po")
    assert [entry.msgid for entry in fresh if not entry.translated()] == []
    for entry in fresh:
        ours = PLACEHOLDER.findall(entry.msgid_plural or entry.msgid)
        theirs = PLACEHOLDER.findall(entry.msgstr or entry.msgstr_plural[0])
        assert Counter(ours) == Counter(theirs), entry.msgid
        assert unnamed(ours) == unnamed(theirs), entry.msgid
    compiled = texts(polib.mofile(f"{package}/{CATALOGUE}.mo"))
    assert compiled == texts(polib.pofile(f"{package}/{CATALOGUE}.po"))


def marked_inside_f_strings(source):
    return [
        call.lineno
        for field in ast.walk(ast.parse(source))
        if isinstance(field, ast.FormattedValue)
        for call in ast.walk(field)
        if isinstance(call, ast.Call) and GETTEXT.fullmatch(ast.unparse(call.func))
    ]


def test_no_string_is_marked_inside_an_f_string_where_xgettext_would_miss_it(settings):
    assert marked_inside_f_strings("""_("a")\nf"{b or _('c') % d} {_e()}" """) == [2]
    hidden = [
        f"{path}:{line}"
        for package in settings.PACKAGE_DIR.parent.glob("*/__init__.py")
        for path in package.parent.rglob("*.py")
        if "gettext" in (source := path.read_text(encoding="utf-8"))
        for line in marked_inside_f_strings(source)
    ]
    assert hidden == []


def test_the_browser_decides_until_a_person_chooses(client, db):
    def language(path="/accounts/profile/", **options):
        return re.search(r'<html lang="(.+?)"', client.get(path, **options).text)[1]

    ana = person("ana")
    ana.set_password("a-long-password")
    ana.save()
    assert language("/accounts/login/", headers=CHINESE_BROWSER) == "zh-hans"
    assert client.post("/accounts/language/", {"language": "fr"}).status_code == 400
    choice = {"language": "zh-hans", "next": "https://elsewhere.example/"}
    assert client.post("/accounts/language/", choice).url == "/"
    assert "忘记了密码" in client.get("/accounts/login/").text

    client.post("/accounts/login/", {"username": "ana", "password": "a-long-password"})
    del client.cookies["django_language"]
    assert language() == "zh-hans"

    back = client.post("/accounts/language/", {"language": "en"}, headers={"Referer": "/chat/"})
    assert back.url == "/chat/"
    assert language(headers=CHINESE_BROWSER) == "en"

    client.post("/accounts/profile/details/", {"language": ""}, headers=CHINESE_BROWSER)
    assert "你的信息已保存" in client.get("/accounts/profile/", headers=CHINESE_BROWSER).text
    assert User.objects.get(pk=ana.pk).language == ""


def test_the_api_answers_in_english_whatever_the_client_prefers(client, db):
    answer = client.get("/api/v1/agents", headers={**CHINESE_BROWSER, "Authorization": "Bearer x"})
    assert answer.json()["detail"] == "This token is unknown or was revoked."


def test_figures_are_the_same_and_dates_name_their_parts():
    page = Template('{% load pages %}{{ 1250000.5|floatformat:"2g" }} {{ at|moment|striptags }}')
    with translation.override("zh-hans"):
        shown = page.render(Context({"at": datetime(2027, 1, 2, 9, 5, tzinfo=UTC)}))
    assert shown == "1,250,000.50 2027年1月2日 09:05 UTC"


@pytest.mark.parametrize(
    ("language", "shown"),
    [("en", "2 Jan 2027, 09:05 UTC"), ("zh-hans", "2027年1月2日 09:05 UTC")],
)
def test_a_time_with_no_filter_has_the_same_form(language, shown):
    at = datetime(2027, 1, 2, 9, 5, tzinfo=UTC)
    with translation.override(language):
        assert Template("{{ at }}").render(Context({"at": at})) == shown


def test_a_stored_rule_reads_as_if_it_had_been_written_in_chinese():
    awkward = {"field": "payee", "op": "in", "value": ["Smith and Sons. It is not", "deny it"]}
    fields = ["total amount", "lines[].amount", "@facts.due", "@batch.rows", "@batch.total.sum"]
    signers = {"approvers": "head of finance", "quorum": 2, "escalate_to": "board"}
    demands = [
        {"mode": "before", "escalate_after_minutes": 120, **signers},
        {"mode": "after"},
        {"mode": "deny"},
    ]
    for field, op, demand in product(fields, Op, demands):
        value = {Op.IN: [1, 2000], Op.NOT_IN: [1], Op.CONTAINS: "a is b"}.get(op, 10000)
        when = [{"field": field, "op": op, "value": value}, awkward]
        rule = Rule(tool="ledger.pay", when=when, **demand)
        stored = rule.sentence()
        with translation.override("zh-hans"):
            assert translated(stored) == rule.sentence() != stored


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (
            "The model “main” failed: its answer was empty. The run was stopped.",
            "模型“main”出错：其回答为空。 运行已停止。",
        ),
        (
            "This call would exceed a cap. The amount of a.pay may add up to 1,000.50 a day.",
            "此调用将超出限额。 a.pay 的 amount 每日累计不得超过 1,000.50。",
        ),
        ("A stop switch is on: 3 of them broke", "急停开关已开启：3 of them broke"),
        ("a.csv: 3 of its 4 rows are in the batch.", "a.csv: 其 4 行中有 3 行已纳入批次。"),
        ("Policy 7 Some facts could not be read.", "Policy 7 部分事实无法读取。"),
        ("Freight is more than usual. 100% <b>sure</b>", None),
    ],
)
def test_stored_sentences_are_translated_but_not_what_people_wrote(stored, shown):
    assert translated(stored) == stored
    with translation.override("zh-hans"):
        assert translated(stored) == (shown or stored)


def test_each_recipient_is_written_to_in_their_own_language(db, settings):
    settings.EMAIL_HOST = "localhost"
    change(person("ana", "integrators"), email="ana@company.example")
    change(person("li", "integrators"), email="li@company.example", language="zh-hans")

    raise_alert("circuit/1", "circuit", "The circuit of the model “main” is open", [])

    assert {notice.subject for notice in Notice.objects.all()} == {
        "The circuit of the model “main” is open",
        "模型“main”已熔断",
    }


def test_a_card_is_in_the_readers_language_and_the_record_in_english(agent, requester, client):
    change(requester.user, language="zh-hans")
    requester.ask(pay(50))
    call = ToolCall.objects.get()
    client.force_login(requester.user)

    card = client.get(f"/approvals/{call.pk}/")

    assert "ledger.pay 可能更改其他系统，因此需要事前审批。" in card.text
    with translation.override("zh-hans"):
        decide_call(call.pk, approve=False, reason="金额不对", actor=Caller.of(requester.user))
    call.refresh_from_db()
    assert call.reason == "ledger.pay can change another system, so it needs approval first."
    assert call.explanation == f"{requester.user.username} said: 金额不对"


def test_a_decision_that_comes_too_late_stores_the_expiry_in_english(agent, requester):
    requester.ask(pay(50))
    call = ToolCall.objects.get()
    with translation.override("zh-hans"), transaction.atomic():  # Ahead of the server's sweep.
        ToolCall.objects.update(expires_at=datetime(2020, 1, 1, tzinfo=UTC))
        with pytest.raises(Conflict):
            decide_call(call.pk, approve=True, actor=Caller.of(requester.user))
    assert ToolCall.objects.get().explanation == "It was not signed off in time."
