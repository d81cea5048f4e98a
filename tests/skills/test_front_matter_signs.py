import pytest

from skills.front_matter import read_heading


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Match invoice #123 to its order", "Match invoice #123 to its order"),
        ("Match invoices # shown in the list", "Match invoices"),
    ],
)
def test_a_number_sign_in_a_description_is_text_unless_it_starts_a_comment(written, read):
    text = f"---\nname: match\ndescription: {written}\n---\nSteps"
    assert read_heading("SKILL.md", text.encode(), folder_name="match").description == read
