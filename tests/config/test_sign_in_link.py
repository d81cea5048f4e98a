import io

from django.core.management import call_command

from config.core.models import Installation
from tests.support.builders import person


def test_the_link_leads_to_where_the_site_was_last_served(db, settings, client):
    settings.PUBLIC_URL, site, printed = "", "http://127.0.0.1:8123", io.StringIO()
    Installation.objects.update(served_at=site)

    call_command("sign_in_link", person("clerk").username, stdout=printed)

    link = printed.getvalue().strip()
    assert link.startswith(f"{site}/accounts/link/")
    assert client.get(link.removeprefix(site)).url == "/chat/"
