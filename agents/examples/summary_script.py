"""The stand-in's summary of a conversation: the first line of the latest requests and answers."""

import re

MAX_LINES = 30
MAX_LINE_LENGTH = 200

_SAID_OR_NOTED = re.compile(r"(?m)^(User|Assistant):\n> (.+)|^(?:> )*(- (?:Asked|Answered): .+)")


def summarise(conversation: str) -> str:
    lines = [
        noted or f"- {'Asked' if who == 'User' else 'Answered'}: {said[:MAX_LINE_LENGTH]}"
        for who, said, noted in _SAID_OR_NOTED.findall(conversation)
    ]
    return "\n".join(lines[-MAX_LINES:]) or "Tools were read, and nothing was decided."
