"""Generated text, documents and lists. The seed decides them."""

import io
import random
from itertools import accumulate, product

import docx

_SYLLABLES = [first + second for first, second in product("bdfgklmnprstv", "aeiou")]
VOCABULARY = random.Random(0).sample([*map("".join, product(_SYLLABLES, repeat=3))], 20_000)
_BY_ZIPFS_LAW = list(accumulate(1 / rank for rank in range(10, len(VOCABULARY) + 10)))


def words(count):
    return " ".join(random.choices(VOCABULARY, cum_weights=_BY_ZIPFS_LAW, k=count))


def sentences(count):
    return " ".join(f"{words(12).capitalize()}." for _ in range(count))


def amount():
    return f"{random.randrange(100, 2_000_000) / 100:.2f}"


def answer():
    """About 100 words of Markdown. One in three has a table."""
    text = f"{sentences(5)}\n\n- **{words(2)}**: {words(14)}\n- **{words(2)}**: {words(14)}\n"
    rows = "".join(f"| {words(2)} | {amount()} |\n" for _ in range(6))
    return text if random.randrange(3) else f"{text}\n| Payee | Amount |\n| --- | --: |\n{rows}"


def chapters(pages):
    """A heading and 480 words for each page."""
    return [(f"Clause {n} {words(3)}", [sentences(8) for _ in range(5)]) for n in range(pages)]


def markdown_document(pages):
    return "\n\n".join(f"## {title}\n\n" + "\n\n".join(body) for title, body in chapters(pages))


def word_document(pages):
    document = docx.Document()
    for title, body in chapters(pages):
        document.add_heading(title)
        for paragraph in body:
            document.add_paragraph(paragraph)
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def skill(name):
    return f"---\nname: {name}\ndescription: {sentences(1)}\n---\n{sentences(30)}\n"
