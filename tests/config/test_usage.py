"""What the command says of itself."""

import tomllib
from io import StringIO

from django.core.management import call_command, get_commands, load_command_class

from config.core.commands import PlainCommand
from config.core.usage import COMMANDS, about_itself
from tests.support.environment import ROOT


def test_the_overview_has_every_command_of_ours_and_their_help_only_their_own_options():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    packages = project["tool"]["importlinter"]["root_packages"]
    ours = {
        name: load_command_class(app, name)
        for name, app in get_commands().items()
        if app.partition(".")[0] in packages and name != "translations"
    }

    assert {name for group in COMMANDS.values() for name in group} == {*ours, "changepassword"}
    for name, command in ours.items():
        assert isinstance(command, PlainCommand)
        assert "--pythonpath" not in command.create_parser("countersign", name).format_help()
        assert f"\n  {name} " in about_itself([])
    version = f"Countersign {project['project']['version']}"
    assert about_itself(["--version"]) == about_itself(["serve", "--version"]) == version
    assert about_itself(["serve"]) is about_itself(["help", "serve"]) is None


def test_issuing_a_token_says_what_it_added_but_prints_the_token_alone(db, settings):
    def issue():
        out, err = StringIO(), StringIO()
        call_command("issue_token", "clerk", "--group", "tresury", stdout=out, stderr=err)
        return len(out.getvalue().split()), err.getvalue().splitlines()

    added = [f"Added the user “clerk”. The home is {settings.HOME}", "Added the group “tresury”."]
    assert (issue(), issue()) == ((1, added), (1, []))
