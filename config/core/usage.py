"""What `countersign` says of itself. It needs no Django, so it is quick and creates no home."""

import sys
from pathlib import Path

COMMANDS = {
    "Serving": {
        "serve": "Serve the console, the chat and the API. Try it with --demo.",
        "sign_in_link": "Print a link that signs a person in once",
        "changepassword": "Set a person's password",
        "issue_token": "Print a new API token",
    },
    "Agents": {
        "import_agent": "Create or update an agent from a bundle",
        "export_agent": "Write an agent into a folder as a bundle",
        "run_evals": "Evaluate an agent's draft on its cases",
        "extract_text": "Print a document as an agent reads it",
    },
    "The record and personal data": {
        "verify_audit": "Check the audit chain",
        "export_person": "Write all that is held about a person to a zip file",
        "erase_person": "Erase a person's data",
    },
    "Upkeep": {
        "backup": "Write an embedded installation to one file",
        "restore": "Restore such a file",
        "move_to_postgres": "Move an embedded installation to PostgreSQL",
        "halt_restored": "Make a restored PostgreSQL database safe to start",
        "rotate_encryption_key": "Replace the key that encrypts secrets",
        "rotate_signing_key": "Replace the key that signs callers' identities",
    },
}


def program() -> str:
    """As people type it."""
    return "uv run manage.py" if Path(sys.argv[0]).name == "manage.py" else "countersign"


def about_itself(arguments: list[str]) -> str | None:
    """The answer, if the arguments ask for the overview or the version."""
    if arguments in ([], ["help"], ["-h"], ["--help"]):
        return _overview()
    if arguments == ["version"] or (len(arguments) <= 2 and arguments[-1] == "--version"):
        from importlib.metadata import version

        return f"Countersign {version('countersign-platform')}"
    return None


def _overview() -> str:
    lines = [f"Usage: {program()} COMMAND [OPTIONS]"]
    for heading, commands in COMMANDS.items():
        lines += ["", f"{heading}:", *(f"  {name:<23}{does}" for name, does in commands.items())]
    lines += [
        "",
        "`COMMAND --help` gives its options, and `help --commands` lists Django's commands too.",
        "Data is kept in COUNTERSIGN_HOME. With COUNTERSIGN_DEMO=1, a command acts on the demo.",
    ]
    return "\n".join(lines)
