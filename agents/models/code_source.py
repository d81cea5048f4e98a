from django.db import models

from agents.models.agent import Agent


class CodeSource(models.Model):
    """Marks an agent that an installed package defines. No package may touch any other agent."""

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="code_source")
    package = models.TextField()
    digest = models.CharField(max_length=64)
    """Of the definition that was last published. While it stays the same, a rollback holds."""

    def __str__(self) -> str:
        return f"{self.agent.slug} from {self.package}"
