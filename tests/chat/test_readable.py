import pytest
from django.utils.html import strip_tags

from config.core import exact_json
from sessions.approvals.readable import readable


@pytest.mark.parametrize(
    ("json", "shown"),
    [
        ("6200001234567890123", "6200001234567890123"),
        ("1234567890123456.780", "1234567890123456.780"),
        ("0", "0"),
        ("null", "null"),
        ("false", "false"),
        ('""', "empty text"),
        ("[]", "empty list"),
        ("{}", "no fields"),
        ('"Müller & 报销"', "Müller &amp; 报销"),
        ('"<b>Acme</b>"', "&lt;b&gt;Acme&lt;/b&gt;"),
        (r'"Ac\u200bme\u202e001"', "AcU+200BmeU+202E001"),
        (r'"a\u3164\u00a0\t\ufe0f"', "aU+3164U+00A0U+0009U+FE0F"),
        (r'" Acme  Ltd \nGmbH"', "␣Acme␣␣Ltd␣↵\nGmbH"),
        (r'{"pay\u200dee": [{"items": 1}, [null]]}', "payU+200Deeitems1null"),
    ],
)
def test_every_value_can_be_seen(json, shown):
    assert strip_tags(readable(exact_json.loads(json))) == shown
