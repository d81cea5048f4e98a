"""An extension whose hooks do what the user's message tells them to."""

from agents.code import Extension
from agents.code.middleware import Middleware, Reply, Result, ToolCall

extension = Extension()


def fail_if_asked(run, hook):
    if f"break {hook}" in run.message:
        raise ValueError(hook)


@extension.middleware("obedient")
class Obedient(Middleware):
    async def on_agent(self, run, proceed):
        reply = await proceed()
        fail_if_asked(run, "on_agent")
        return reply

    async def on_step(self, run, step, proceed):
        reply = Reply("From the step") if run.message == "skip step" else await proceed()
        fail_if_asked(run, "on_step")
        return reply

    async def on_model_call(self, run, call, proceed):
        reply = Reply("From the model") if run.message == "skip model" else await proceed(call)
        fail_if_asked(run, "on_model_call")
        return reply

    async def on_system_prompt(self, run, proceed):
        fail_if_asked(run, "on_system_prompt")
        return "From the prompt" if run.message == "skip prompt" else await proceed()

    async def on_tool_call(self, run, call):
        fail_if_asked(run, "on_tool_call")
        if "cached" in call.arguments.values():
            return Result("It holds 7")
        if call.tool == "ledger.pay":
            memo = f"{call.arguments.get('memo', '')}v{run.version} sub={run.is_subagent}"
            return ToolCall(call.tool, call.arguments | {"memo": memo})
        return call
