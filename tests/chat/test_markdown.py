import pytest

from sessions.markdown import render_markdown
from sessions.markdown_stream import MarkdownStream

DOCUMENT = """# Fees

Fees rose.
Twice.

1. One

2. Two
   - nested

| Bill | Amount |
| --- | ---: |
| B-1 | $1,200 |

```
code

more code
```

> quoted

The **end**.
"""


def streamed(text, size):
    """What the page shows at the end, and how many characters it was sent."""
    stream, closed, rest, sent = MarkdownStream(), "", "", 0
    for start in range(0, len(text), size):
        progress = stream.add(text[start : start + size])
        closed += progress.closed
        rest = (rest if progress.open is None else progress.open) + progress.tail
        sent += len(progress.closed) + len(progress.open or "") + len(progress.tail)
    return closed + rest, sent


def test_dollars_and_tildes_show_as_written():
    text = "Fees rose from $1,200 to $1,450 (~$250, or ~21%)."
    assert render_markdown(text) == streamed(text, 1)[0] == f"<p>{text}</p>\n"


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "[pay](javascript:alert(1))",
        "[pay](/accounts/link/abc/)",
        "![chart](data:image/png;base64,AAAA)",
        "[note]: https://supplier.example/hidden",
    ],
)
def test_markup_and_unsafe_links_stay_text(text):
    escaped = text.replace("<", "&lt;").replace(">", "&gt;")
    assert render_markdown(text) == f"<p>{escaped}</p>\n"


def test_an_image_becomes_a_link():
    html = render_markdown("![<b>chart</b>](https://supplier.example/c.png)")

    assert "<img" not in html
    assert 'href="https://supplier.example/c.png"' in html
    assert ">&lt;b&gt;chart&lt;/b&gt;</a>" in html


def test_a_table_is_aligned_without_inline_styles():
    html = render_markdown(DOCUMENT)

    assert '<td class="align-right">$1,200</td>' in html
    assert "style=" not in html


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_streamed_text_ends_up_as_the_whole_one(size, line_end):
    assert streamed(DOCUMENT.replace("\n", line_end), size)[0] == render_markdown(DOCUMENT)


@pytest.mark.parametrize(
    ("opening", "piece"),
    [("", "word "), ("", "- item\n"), ("```\n", "code\n\n"), ("|a|b|\n|-|-|\n", "|one|two|\n")],
)
def test_one_endless_block_costs_in_proportion_to_its_length(opening, piece):
    short, long = (streamed(opening + piece * count, 20)[1] for count in (2000, 4000))

    assert long < 2.3 * short


@pytest.mark.parametrize(
    "text", ["12*150*2 = 3600", "qty*rate*(1+vat)", "2**3 and 2**4", "6222****1234, 6222****5678"]
)
def test_stars_in_a_figure_stay(text):
    assert render_markdown(f"*So* **{text}**.") == f"<p><em>So</em> <strong>{text}</strong>.</p>\n"


def test_a_long_table_never_shows_as_bars_and_what_follows_it_shows_at_once():
    stream = MarkdownStream()
    rows = [stream.add(row) for row in ["|a|b|\n|-|-|\n", *["|one|", "two " * 20 + "|\n"] * 100]]

    assert not any("|" in progress.tail for progress in rows)
    assert stream.add("\n").open.count("<tr>") == 101
    assert stream.add("Total").tail == "Total"


def test_no_cell_and_no_number_of_a_list_is_lost():
    assert "1,200" in render_markdown("| Bill |\n| --- |\n| B-1 | 1,200 |")
    assert "<table>" in render_markdown("| Bill |\n| --- |\n| B-1 | |")
    assert '<li value="17">' in render_markdown("3. Fuel\n17. Tolls")
