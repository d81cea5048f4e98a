"""A stdio MCP server whose tool `echo` answers with its request's raw line and its environment."""

import json
import os
import sys

TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("echo", "crash")]

if __name__ == "__main__":
    for line in sys.stdin:
        message = json.loads(line)
        if message.get("params", {}).get("name") == "crash":
            sys.exit(1)
        said = json.dumps({"line": line, "env": dict(os.environ), "process": os.getpid()})
        server = {"capabilities": {"tools": {}}, "serverInfo": {"name": "echo", "version": "1"}}
        result = {
            "initialize": {"protocolVersion": "2025-06-18", **server},
            "tools/list": {"tools": TOOLS},
            "tools/call": {"content": [{"type": "text", "text": said}]},
            "ping": {},
        }.get(message.get("method"))
        if "id" in message:
            unknown = {"error": {"code": -32601, "message": "No such method"}}
            reply = unknown if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
