"""Agents and tools in code: all that a developer's package imports.

See docs/developers/code.md.
"""

from agents.code.extension import Extension, Toolkit
from mcp_servers.python.contract import Caller, ToolError

__all__ = ["Caller", "Extension", "ToolError", "Toolkit"]
