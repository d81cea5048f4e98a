from typing import Any

from django.http import HttpRequest

from agents.models.owned import OwnedModel
from config.accounts.caller import Caller
from config.core.console.base import VersionedAdmin


class OwnedAdmin(VersionedAdmin):
    """Only a row's editors change or delete it. A new one is its maker's, unless it says whose."""

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and _edits(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request, obj) and _edits(request, obj)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"owner": request.user.pk}

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if not change and not (obj.owner_id or obj.owner_group_id):
            obj.owner_id = request.user.pk
        super().save_model(request, obj, form, change)


def _edits(request: HttpRequest, row: OwnedModel | None) -> bool:
    return row is None or row.can_be_edited_by(Caller.of(request.user))
