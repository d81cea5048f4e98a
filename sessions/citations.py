"""What a run's searches gave, and which of those passages its answer cites."""

from collections.abc import Iterable

from agents.knowledge.search import Citation
from sessions.engine.knowledge import SEARCH
from sessions.markdown import PASSAGE_ADDRESS
from sessions.models import Block, Run, ToolCall


def citations_in(answer: str, run: Run) -> list[Citation]:
    """Only passages that the conversation was really given, under their true names."""
    cited = dict.fromkeys(PASSAGE_ADDRESS.findall(answer))
    if not cited:
        return []
    blocks = Block.objects.filter(session=run.session_id, kind=Block.Kind.PASSAGES)
    calls = ToolCall.objects.filter(run__session=run.session_id, tool=SEARCH)
    searches = [*blocks.values_list("data", flat=True), *calls.values_list("output", flat=True)]
    given = {source["url"]: source for each in searches if each for source in each["sources"]}
    return [Citation.model_validate(given[url]) for url in cited if url in given]


def search_problems(blocks: Iterable[Block], calls: Iterable[ToolCall]) -> list[str]:
    searches = [block.data for block in blocks if block.kind == Block.Kind.PASSAGES]
    searches += [call.output for call in calls if call.tool == SEARCH]
    return list(dict.fromkeys(problem for each in searches if each for problem in each["problems"]))
