from tests.support.api import exact

RUNS = "/admin/agent_sessions/runsummary/"


def trace_of(client, run, **query):
    return exact(client.get(f"/runs/{run['id']}/trace", params=query).raise_for_status())


def walk(span):
    yield span
    for child in span["children"]:
        yield from walk(child)


def outline(span):
    """Kinds, with a list after each span that has children."""
    return [
        part
        for child in span["children"]
        for part in ([child["kind"], outline(child)] if child["children"] else [child["kind"]])
    ]


def spans(trace, kind):
    return [span for span in walk(trace["root"]) if span["kind"] == kind]
