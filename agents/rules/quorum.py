"""Counting signatures. A person in two groups fills one place, so this is a matching."""

from collections.abc import Collection, Mapping, Sequence

from agents.rules.sign_off import Signers


def counts_for(signers: Signers, groups: Collection[str], *, waited_minutes: float) -> bool:
    escalated = bool(signers.escalate_to) and waited_minutes >= signers.escalate_after_minutes
    return signers.group in groups or (escalated and signers.escalate_to in groups)


def places_left(
    needed: Sequence[Signers], people: Mapping[int, Collection[str]], *, waited_minutes: float = 0
) -> int:
    """How many signatures are still missing when `people` (id to groups) have signed."""
    places = [signers for signers in needed for _ in range(signers.quorum)]
    seated: dict[int, int] = {}

    def seat(person: int, tried: set[int]) -> bool:
        for place, signers in enumerate(places):
            fits = counts_for(signers, people[person], waited_minutes=waited_minutes)
            if fits and place not in tried:
                tried.add(place)
                if place not in seated or seat(seated[place], tried):
                    seated[place] = person
                    return True
        return False

    for person in people:
        if len(seated) < len(places):
            seat(person, set())
    return len(places) - len(seated)
