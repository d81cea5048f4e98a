"""Every page of the console and every address of the REST API that answers a GET.

They are taken from the URL configuration, so a new one is timed without being listed here.
"""

from tests.support.whole_site import routes

SEARCHED = {
    "/admin/search/": "?s=pay",
    "/admin/agent_sessions/write/": "?q=treasury",
    "/admin/agent_sessions/runsummary/": "?outcome=failed",
    "/admin/core/auditentry/": "?q=pending",
    "/admin/dashboard/": "?period=90d",
}


def measure(site):
    paths = {route.name: route.path for route in routes("admin/")}
    paths |= {f"{path}{query}": path + query for path, query in SEARCHED.items()}
    _time_all(site, "Console", site.browser("owner"), paths)
    paths = {route.name: route.path.removeprefix("/api/v1") for route in routes("api/v1/")}
    _time_all(site, "REST", site.api("owner"), paths)


def _time_all(site, family, client, paths):
    for name, path in paths.items():
        answer = client.get(path)
        assert not answer.is_server_error, path
        if answer.status_code == 200:  # The others take only a POST, or are another person's.
            options = {"times": 2, "family": f"{family}, every GET", "is_warm": True}
            site.time_page(f"{family}: `{name}`", client, path, **options)
