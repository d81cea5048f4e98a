"""Skills as people write and pack them."""

import pytest

from config.core.errors import Invalid, Problems, TooLarge
from skills.contents import body_of, files_of
from skills.finding import find_in_archive
from tests.skills.support import skill_md, upload, zipped


def found(files):
    return find_in_archive(zipped(files), root_name="upload")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_folded_description_is_read_past_a_byte_order_mark_and_crlf(encoding):
    text = "---\nname: recon\ndescription: >-\n  Match bank lines\n  to the ledger.\n---\nGo."
    [skill] = found({"SKILL.md": text.replace("\n", "\r\n").encode(encoding)}).skills
    assert (skill.description, skill.warnings) == ("Match bank lines to the ledger.", ())


def test_a_description_that_is_invalid_yaml_is_read_as_plain_text():
    [skill] = found({"SKILL.md": skill_md("close", description="Use for: month end")}).skills
    assert (skill.name, skill.description) == ("close", "Use for: month end")
    assert "Line 3" in skill.warnings[0]


def test_front_matter_beyond_repair_is_left_out_with_file_and_line():
    findings = found(
        {"a/SKILL.md": skill_md("a", description='"open'), "b/SKILL.md": skill_md("b")}
    )
    assert [skill.name for skill in findings.skills] == ["b"]
    assert findings.problems[0].startswith("a/SKILL.md, line ")


def test_every_zip_layout_gives_the_same_skill():
    plain = {"SKILL.md": skill_md("recon"), "references/rules.md": "Rules"}
    wrapped = {f"recon/{name}": text for name, text in plain.items()}
    from_a_mac = wrapped | {"__MACOSX/recon/._SKILL.md": b"\0\5", "recon/.DS_Store": b"\0"}
    skills = [skill for files in (plain, wrapped, from_a_mac) for skill in found(files).skills]
    assert [(skill.name, list(skill.files)) for skill in skills] == [("recon", list(plain))] * 3
    assert len({skill.digest for skill in skills}) == 1


def test_a_zip_with_no_skill_is_refused(db):
    with pytest.raises(Problems, match=r"no SKILL\.md"):
        upload({"README.md": "Hello"})


def test_a_skill_with_no_front_matter_takes_its_folders_name():
    [skill] = found({"accruals/SKILL.md": "# Accruals\n\ndescription: Book accruals.\n"}).skills
    assert (skill.name, skill.description) == ("accruals", "Book accruals.")
    assert "no front matter" in skill.warnings[0]


def test_the_declared_name_wins_and_is_never_a_path():
    files = {"recon/SKILL.md": skill_md("bank-recon"), "x/SKILL.md": skill_md("close/emea")}
    recon, close = found(files).skills
    assert (recon.name, recon.warnings, close.name) == ("bank-recon", (), "close-emea")
    assert "close/emea" in close.warnings[0]


def test_equal_copies_merge_and_differing_ones_are_both_kept():
    ap, ar = (f"repo-main/{team}/skills/audit/SKILL.md" for team in ("ap", "ar"))
    assert len(found({ap: skill_md("audit"), ar: skill_md("audit")}).skills) == 1

    findings = found({ap: skill_md("audit", "Payables"), ar: skill_md("audit", "Receivables")})

    assert {skill.name: skill.files["SKILL.md"].decode() for skill in findings.skills} == {
        "ap-audit": skill_md("ap-audit", "Payables"),
        "ar-audit": skill_md("ar-audit", "Receivables"),
    }
    assert all("also named “audit”" in note for note in findings.notes)
    assert len(findings.notes) == 2


def test_a_skill_inside_another_is_its_own_and_the_import_says_so():
    findings = found({"close/SKILL.md": skill_md("close"), "close/emea/SKILL.md": skill_md("emea")})
    assert {s.name: list(s.files) for s in findings.skills} == {
        "close": ["SKILL.md"],
        "emea": ["SKILL.md"],
    }
    assert "a skill of its own" in findings.notes[0]


def test_a_large_chinese_skill_is_stored_whole(db):
    description, body = "对账" * 550, "核对每一行。\n" * 4000
    files = {f"references/{number}.md": f"第{number}条" for number in range(144)}
    skill = upload(files | {"SKILL.md": skill_md("月结", body, description)})["月结"]
    assert (skill.description, body_of(skill), len(files_of(skill))) == (description, body, 145)


@pytest.mark.parametrize(
    ("files", "error", "told"),
    [
        ({"SKILL.md": skill_md("a", description="x" * 2001)}, Problems, "2000 characters"),
        ({"SKILL.md": skill_md("a" * 65)}, Problems, "64 characters"),
        ({"SKILL.md": skill_md("a", description="")}, Problems, "needs a name and a description"),
        ({"x" * 256: ""}, Problems, "255 characters"),
        ({"a\nb": ""}, Problems, "file name"),
        ({str(number): "" for number in range(500)}, Problems, "500 files"),
        ({str(number): "" for number in range(5000)}, TooLarge, "5000 files"),
        ({"../outside.md": ""}, Invalid, "not a file inside"),
    ],
)
def test_past_a_limit_it_is_refused_with_the_limit_named(db, files, error, told):
    with pytest.raises(error, match=told):
        upload({"SKILL.md": skill_md("a")} | files)
