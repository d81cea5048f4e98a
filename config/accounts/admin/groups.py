from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as stock_admin  # noqa: F401  (it registers Group)
from django.contrib.auth.models import Group
from django.db.models import Count, Q, QuerySet
from django.dispatch import Signal
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from config.accounts import roles
from config.accounts.models import User
from config.core.console.base import ConsoleAdmin
from config.core.console.locking import LockedForm
from config.core.edits import record_edit

ROLE_SUMMARIES = {
    roles.OPERATORS: _("build and edit their own agents"),
    roles.PUBLISHERS: _("publish and roll back any agent"),
    roles.INTEGRATORS: _("manage models, servers and tools"),
    roles.AUDITORS: _("read the audit log"),
    roles.CONVERSATION_READERS: _("with a role, read other people's conversations"),
    roles.CASE_CURATORS: _("with a role, keep any agent's test cases"),
    roles.RUN_OVERRIDERS: _("override an agent's settings in an API call"),
}

groups_lost_people = Signal()
"""With the `request` that removed or deactivated them, and the names of the `groups`."""


class MembersField(forms.ModelMultipleChoiceField):
    widget = UnfoldAdminCheckboxSelectMultipleWidget

    def label_from_instance(self, person: Any) -> str:
        name = person.get_full_name()
        label = f"{person.username} ({name})" if name else person.username
        if person.is_service_account:
            label = _("%s, service account") % label
        return label if person.is_active else _("%s, deactivated") % label


class GroupForm(LockedForm):
    members = MembersField(User.objects.order_by("username"), label=_("Members"), required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["members"] = list(self.instance.user_set.all())
        else:
            self.fields["name"].help_text = _("Rules and versions refer to it, so it is final.")


admin.site.unregister(Group)


@admin.register(Group)
class GroupAdmin(ConsoleAdmin):
    form = GroupForm
    add_label = _("Add a group")
    fields = ("name", "members")
    final_fields = ("name",)
    list_display = ("name", "role", "active_members")
    search_fields = ("name",)
    ordering = ("name",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        active = Count("user", filter=Q(user__is_active=True, user__is_service_account=False))
        return super().get_queryset(request).annotate(active_count=active)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        is_role = obj is not None and obj.name in roles.BUILT_IN_GROUPS
        return not is_role and super().has_delete_permission(request, obj)

    def save_model(self, request: HttpRequest, obj: Group, form: Any, change: bool) -> None:
        if not change:
            obj.save()
            record_edit("group.created", obj)
        members = form.cleaned_data["members"]
        obj.user_set.set(members)
        if set(form.initial.get("members", ())) - set(members):
            groups_lost_people.send(Group, request=request, groups={obj.name})

    def delete_model(self, request: HttpRequest, obj: Group) -> None:
        members = sorted(obj.user_set.values_list("username", flat=True))
        # Through a queryset, which leaves the instance its id for the audit entry.
        Group.objects.filter(pk=obj.pk).delete()
        record_edit("group.deleted", obj, members=members)

    @admin.display(description=_("role"))
    def role(self, group: Group) -> str:
        return str(ROLE_SUMMARIES.get(group.name, ""))

    @admin.display(description=_("active members"), ordering="active_count")
    def active_members(self, group: Any) -> int:
        return group.active_count
