"""Characters that a person cannot see, though a model or another system reads them."""

import re

# Fillers and variation selectors, which Unicode counts as printable but which draw nothing.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    "\U0001d159\U000e0100-\U000e01ef]"
)


def is_invisible(character: str) -> bool:
    return not character.isprintable() or _BLANK.match(character) is not None


def spell_out_invisible(text: str) -> str:
    """Each becomes its code point, such as ⟨U+200B⟩. Line breaks and tabs stay."""
    hidden = filter(is_invisible, set(text) - {"\n", "\t"})
    return text.translate({ord(each): f"⟨U+{ord(each):04X}⟩" for each in hidden})
