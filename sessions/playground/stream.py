from config.accounts.caller import Caller
from sessions.chat.parts import Turn
from sessions.chat.stream import TurnStream
from sessions.engine.ending import own_run
from sessions.playground.turns import rehearsed_turns


class RehearsalStream(TurnStream):
    def turn_for(self, viewer: Caller) -> Turn:
        return rehearsed_turns([own_run(self.route["run_id"], viewer, rehearsal=True)], viewer)[0]


stream_routes = [RehearsalStream.at("admin/playground/<uuid:run_id>/stream")]
