from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString
from unfold.widgets import UnfoldAdminSelectWidget

from config.core.widgets import QuickSelect


class LongSelect(QuickSelect, UnfoldAdminSelectWidget):
    """In the console's style."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        return format_html(
            '<div class="cs-select">{}'
            '<span class="material-symbols-outlined" aria-hidden="true">expand_more</span></div>',
            super().render(name, value, attrs, renderer),
        )
