"""Reading a page's form as a browser would, so that tests post what people post."""

from html.parser import HTMLParser


class _Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self._open = {}, None

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name = None if "disabled" in attrs else attrs.get("name")
        if tag == "input" and name:
            if attrs.get("type") not in ("checkbox", "radio") or "checked" in attrs:
                default = "on" if attrs.get("type") == "checkbox" else ""
                self.values.setdefault(name, []).append(attrs.get("value", default))
        elif tag in ("select", "textarea") and name:
            self._open = (tag, name)
            self.values[name] = [""]
        elif tag == "option" and self._open and "selected" in attrs:
            self.values[self._open[1]] = [attrs["value"]]

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None


def fields_of(response):
    parser = _Fields()
    parser.feed(response.text)
    return parser.values


def submit(response, changes=None, **more):
    """Post the page's form back, with some fields changed. None unticks a box."""
    assert response.status_code == 200
    values = fields_of(response) | (changes or {}) | more
    posted = {name: value for name, value in values.items() if value is not None}
    return response.client.post(response.wsgi_request.get_full_path(), posted)


def row_prefix(response, row):
    """The prefix of the row's fields in the page's formset."""
    fields = fields_of(response).items()
    return next(n.removesuffix("id") for n, v in fields if n.endswith("-id") and v == [str(row.pk)])
