from typing import Any

from django.http import HttpRequest

from config.accounts.models import User
from config.accounts.profile import has_password
from config.accounts.sign_in import may_use_password
from config.core.console.home import home_panel


@home_panel("admin/console/set_password.html", order=0)
def password_reminder(request: HttpRequest) -> dict[str, Any] | None:
    assert isinstance(request.user, User)
    return None if has_password(request.user) or not may_use_password(request.user) else {}
