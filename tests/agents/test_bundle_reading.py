import io
import zipfile
from decimal import Decimal

import pytest

from agents.bundles import files as bundle_files
from agents.bundles.files import MAX_FILES, read_archive, read_files
from agents.bundles.page import exported_page
from agents.bundles.plain_yaml import write_yaml
from agents.bundles.reading import read_bundle
from agents.pages.components import MAX_CHOICES, MAX_FIELDS, Form
from config.core.archives import MB
from config.core.errors import Invalid, Problems, TooLarge

SETTINGS = "slug: payments\nname: 付款审批\nmodel: {name: main}\n"
PROMPT = "你负责审批付款。\n\n先核对账单再提出付款。"
CLEAN = {"agent.yaml": SETTINGS.encode(), "AGENTS.md": PROMPT.encode()}


def read(more):
    return read_bundle(CLEAN | {"agent.yaml": (SETTINGS + more).encode()})


def problems_of(files):
    with pytest.raises(Problems) as refusal:
        read_bundle(files)
    return refusal.value.problems


def problem_with(more):
    [problem] = problems_of(CLEAN | {"agent.yaml": (SETTINGS + more).encode()})
    return problem


def rule(condition):
    return f"approval_rules:\n  - {{tool: l.pay, mode: deny, when: [{{field: f, {condition}}}]}}\n"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", method) as writing:
        for name, data in files.items():
            writing.writestr(name, data)
    return archive


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((text, text) for text in ("00420", "NO", "on", "2026-03-01", "1e3", "1:30", "0x1F")),
        ("'420'", "420"),
        ("420", 420),
        ("true", True),
        ("12345678901234567890.10", Decimal("12345678901234567890.10")),
    ],
)
def test_a_value_is_what_was_written(written, meant):
    value = read(rule(f"op: eq, value: {written}")).settings.approval_rules[0].when[0].value

    assert isinstance(value, type(meant))
    assert str(value) == str(meant)


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        (rule("op: gt, value: 10,000"), "line 5, approval_rules[0].when[0].value: “10,000” is amb"),
        (rule("op: in, value: [10,000]"), "when[0].value: “10,000” is ambiguous"),
        (rule("op: gt, value: 1e3"), "when[0]: “gt” takes a number"),
        (rule("op: gt, value: .inf"), "when[0]: “gt” takes a number"),
        ("name: Again\n", "line 4, name: This key is already on line 2."),
        ("audience:\n", "line 4, audience: Give it a value"),
        ("audience: treasury\n", "line 4, audience: Write everyone, or a list"),
        ("audience: [a, 7]\n", "line 4, audience[1]: Write text here."),
        ("max_steps: true\n", "line 4, max_steps: Write a whole number"),
        ("max_steps: 0\n", "line 4, max_steps: Ensure this value is greater"),
        ('description: "\\0"\n', "line 4, description: An escape names no character."),
        ("description: !!binary AA==\n", "line 4, description: Remove the tag"),
        ("description: Use for: month end\n", "line 4: This is not valid YAML"),
        ("description: \x07\n", "line 4: Remove the control character."),
        ("memory: {enabled: maybe}\n", "line 4, memory.enabled: "),
        ("compaction: {max_messages: 5, keep_messages: 5}\n", "compaction: keep_messages must"),
        ("mcp_servers: [{name: a}, {name: a}]\n", "mcp_servers[1].name: This server is listed tw"),
        ("mcp_servers: [{name: a, url: 'file:///x'}]\n", "mcp_servers[0].url: Enter an address"),
        ("mcp_servers: [{name: a, token_env: COUNTERSIGN_SECRET_KEY}]\n", "token_env: Name a"),
        ("mcp_servers: [{name: a, token_env: DATABASE_URL}]\n", "token_env: Name a"),
        ("caps: &caps [*caps]\n", "nested 20 deep"),
        pytest.param("caps: " + "[" * 1000, "nested 20 deep", id="deep"),
    ],
)
def test_a_mistake_is_named_by_file_line_and_key(more, expected):
    problem = problem_with(more)

    assert problem.startswith("agent.yaml")
    assert expected in problem


def test_aliases_work_until_they_multiply():
    shared = read("audience: &names [a, b]\nstarter_prompts: *names\n")
    bomb = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 10}]\n" for n in range(12))

    assert shared.settings.starter_prompts == ("a", "b")
    assert "Aliases may repeat 20000" in problem_with(f"k0: &k0 x\n{bomb}")


def test_a_form_as_large_as_the_designer_allows_is_read_as_it_was_exported():
    choices = [f"c{n}" for n in range(MAX_CHOICES)]
    field = {"label": "Account", "type": "choice", "choices": choices}
    form = Form(name="f", title="F", fields=[field | {"name": f"f{n}"} for n in range(MAX_FIELDS)])

    assert read(write_yaml({"page": exported_page((form,))})).settings.page == (form,)


def test_all_problems_of_all_files_come_at_once_and_repeat_no_value():
    settings = (
        "slug: two words\nmodel: {name: main, api_key: sk-secret}\n"
        "approval_rules:\n  - tool: l.pay\n    mode: before\n    qourum: 2\n"
        "mcp_servers: [{name: [x]}]\n"
    )
    tools = '{"mcpServers": {\n"local": {"command": "run"}}}'

    problems = problems_of({"agent.yaml": settings.encode(), "tools.json": tools.encode()})

    assert [problem.partition(": ")[0] for problem in problems] == [
        "agent.yaml, line 1, slug",
        "agent.yaml, line 1, name",
        "agent.yaml, line 2, model.api_key",
        "agent.yaml, line 7, mcp_servers[0].name",
        "agent.yaml, line 6, approval_rules[0].qourum",
        "AGENTS.md",
        "tools.json, line 2, mcpServers.local.url",
        "tools.json, line 2, mcpServers.local.command",
    ]
    assert "sk-secret" not in str(problems)


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("AGENTS.md", b" \n", "cannot be blank"),
        ("AGENTS.md", b"word " * 50_000, "longer than 200000 characters"),
        ("AGENTS.md", b"x" * (MB + 1), "larger than 1 MB"),
        ("AGENTS.md", bytes(range(256)), "not text"),
        ("agent.yaml", b"", "empty"),
        ("agent.yaml", b"- a list", "Write keys and values"),
        ("tools.json", b'{\n"mcpServers": {},\n}', "line 3: This is not valid JSON"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_used_is_named(name, data, expected):
    [problem] = problems_of(CLEAN | {name: data})

    assert problem.startswith(name)
    assert expected in problem


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_files_saved_on_windows_read_like_clean_ones(encoding):
    texts = {"agent.yaml": SETTINGS, "AGENTS.md": PROMPT}

    bundle = read_bundle({n: t.replace("\n", "\r\n").encode(encoding) for n, t in texts.items()})

    assert (bundle.settings.name, bundle.prompt) == ("付款审批", PROMPT)


@pytest.mark.parametrize(
    "prompt",
    ["€", "Use ✅ ⚠️ ❌ → ≥ ≤", "|---|---|\n" * 30 + "Größe ±5 %", "账单→付款①②③ OK✓", "Café"],
)
def test_a_prompt_full_of_symbols_is_kept(prompt):
    assert read_bundle(CLEAN | {"AGENTS.md": prompt.encode()}).prompt == prompt


def test_parts_that_are_not_acted_on_get_one_notice_each():
    more = ["evals/more.jsonl", "evals/core.jsonl", "memory.md"]
    settings = SETTINGS + "memory: {enabled: false}\ncompaction: {enabled: true}\n"

    bundle = read_bundle(CLEAN | dict.fromkeys(more, b"") | {"agent.yaml": settings.encode()})

    assert [notice.partition(": ")[0] for notice in bundle.notices] == [
        "evals/more.jsonl",
        "memory.md",
    ]


@pytest.mark.parametrize("wrapping", ["", "./", "payments/", "export\\payments\\"])
def test_a_wrapping_folder_and_litter_are_dropped(wrapping):
    litter = {"__MACOSX/payments/._agent.yaml": b"\0", f"{wrapping}.DS_Store": b"\0"}
    wrapped = {wrapping + name: data for name, data in CLEAN.items()}

    assert read_archive(zipped(wrapped | litter)) == CLEAN


@pytest.mark.parametrize("name", ["../x.md", "a/../../x.md", "/x.md", "C:\\x.md", "..\\x.md"])
def test_no_path_leaves_an_archive(name):
    with pytest.raises(Invalid, match="not a file inside the bundle"):
        read_archive(zipped(CLEAN | {name: b""}))


@pytest.mark.parametrize("target", ["outside.md", "."])
def test_no_link_leaves_a_folder(tmp_path, target):
    (tmp_path / "outside.md").write_text("private")
    (tmp_path / "bundle").mkdir()
    (tmp_path / "bundle" / "AGENTS.md").symlink_to(tmp_path / target)

    with pytest.raises(Invalid, match="not a file inside the bundle"):
        read_files(tmp_path / "bundle")


def test_a_bundle_past_its_limits_is_refused(monkeypatch):
    with pytest.raises(TooLarge, match="2000 files"):
        read_archive(zipped({f"{number}.md": b"" for number in range(MAX_FILES + 1)}))
    monkeypatch.setattr(bundle_files, "MAX_BUNDLE_MB", 1)
    with pytest.raises(TooLarge, match="1 MB"):
        read_archive(zipped({"a.md": b" " * MB, "b.md": b" "}))


def test_what_is_no_bundle_is_refused_in_plain_words(tmp_path):
    with pytest.raises(Invalid, match="missing: No such file"):
        read_files(tmp_path / "missing")
    with pytest.raises(Invalid, match="undamaged zip archive"):
        read_archive(io.BytesIO(zipped(CLEAN).getvalue()[:-30]))
    with pytest.raises(Invalid, match="usual compression"):
        read_archive(zipped(CLEAN, zipfile.ZIP_BZIP2))
