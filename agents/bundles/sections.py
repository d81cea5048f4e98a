"""Parts of a bundle that other features own. Register one when your app is ready:

@register
class Skills(Section):
    key, shape, folder = "skills", SkillSettings, "skills/"
    ...
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pydantic

from agents.bundles.changes import Changes
from agents.bundles.places import Place
from agents.models import Agent
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.core.archives import Files


@dataclass(frozen=True)
class Part:
    settings: Any = None
    """What stands under the section's key, in its shape. None if the key is left out."""
    files: Files = field(default_factory=dict)
    """Those in the section's folder, by their path in the bundle."""


class Section(ABC):
    key: ClassVar[str] = ""
    """Its key in agent.yaml, if it has one."""
    shape: ClassVar[type[pydantic.BaseModel]]
    folder: ClassVar[str] = ""
    """Its folder, if it has one, with the closing slash."""

    def holds(self, path: str) -> bool:
        return bool(self.folder) and path.startswith(self.folder)

    def read(self, part: Part, place: Place) -> Any:
        """Check it without the database, or raise a Refusal. The result goes to `apply`."""
        return part

    @abstractmethod
    def apply(self, agent: Agent, content: Any, place: Place, changes: Changes) -> None:
        """Make the draft equal to it, an empty part included.

        Write through `changes` and check `changes.actor`. Change nothing outside the database:
        a preview runs this too, and is rolled back.
        """

    @abstractmethod
    def export(self, agent: Agent, snapshot: Snapshot) -> Part:
        """The section as it is in this snapshot, with no secret."""

    def export_for(self, agent: Agent, snapshot: Snapshot, actor: Caller) -> Part:
        """Override it if some of the section is not for everyone who may export."""
        return self.export(agent, snapshot)


SECTIONS: list[Section] = []


def register(section: type[Section]) -> type[Section]:
    SECTIONS.append(section())
    return section
