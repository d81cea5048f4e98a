"""What the realistic agent has, for every target alike."""

from pathlib import Path

HISTORY = 20
"""Turns that a thread holds, on average, when a measured turn begins."""
RECORDS = [
    "invoice", "supplier", "customer", "order", "receipt", "contract", "account", "budget", "claim",
]  # fmt: skip
ACTIONS = {"find": "read", "list": "read", "amend": "write"}
TOOLS = {f"{action}_{record}": effect for record in RECORDS for action, effect in ACTIONS.items()}
"""With the three that every agent has, 30."""
SKILLS = ["month-end-close", "three-way-match", "expense-policy", "vat-returns", "dunning-letters"]
MEMORIES = [f"I look after cost centre {4100 + n}, and report it in euros." for n in range(10)]
INSTRUCTIONS = "\n".join(
    f"Before you change any {record}, look it up and read its history. Quote its number, date and "
    "amount exactly as the ledger has them. If two could be meant, ask which. Never guess a total."
    for record in RECORDS
)


def write_skills(folder: Path) -> None:
    for name in SKILLS:
        (folder / name).mkdir(parents=True)
        description = f"The company's steps for {name}. Use it whenever someone asks about that."
        head = f"---\nname: {name}\ndescription: {description}\n---\n"
        (folder / name / "SKILL.md").write_text(f"{head}\n{INSTRUCTIONS}\n", encoding="utf-8")
