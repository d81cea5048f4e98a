"""People are invited and deactivated, never deleted: the record refers to them."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.accounts.admin.groups import ROLE_SUMMARIES, groups_lost_people
from config.accounts.caller import Caller
from config.accounts.links import LIFETIMES, Purpose, create_link
from config.accounts.models import User
from config.accounts.profile import has_password
from config.accounts.sign_in import may_use_password
from config.core.console.base import ConsoleAdmin, page_of, render_page
from config.core.console.history import show_event
from config.core.console.locking import LockedForm
from config.core.console.markup import badge
from config.core.edits import record_edit

_WORDING = {
    "username": (
        _("Username"),
        _("Tools and the audit log know the person by it, so it is final."),
    ),
    "groups": (_("Roles and groups"), _("With no role, a person can still chat and approve.")),
    "is_superuser": (_("Administrator"), _("Has every role, and manages people.")),
    "is_active": (
        _("Active"),
        _(
            "Turning it off ends their sign-ins, tokens, triggers, runs and unsent calls at once. "
            "Turning it on again brings none of them back."
        ),
    ),
}


def _group_label(group: Group) -> str:
    summary = ROLE_SUMMARIES.get(group.name)
    return f"{group.name}: {summary}" if summary else group.name


def _what_ended(payload: Any) -> str:
    return (
        _(
            "Deactivated. Tokens revoked: %(tokens)d. Runs stopped: %(runs)d. "
            "Triggers paused: %(triggers)d. Signatures voided: %(signatures)d."
        )
        % payload["ended"]
    )


show_event("user.deactivated", _what_ended)


class PersonForm(LockedForm):
    wording = _WORDING

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in self.wording.keys() & self.fields.keys():
            self.fields[name].label, self.fields[name].help_text = self.wording[name]
        if "groups" in self.fields:
            vars(self.fields["groups"])["label_from_instance"] = _group_label

    def clean_username(self) -> str:
        username = self.cleaned_data["username"]
        if User.objects.filter(username__iexact=username).exists():
            raise ValidationError(_("Someone already has this username."))
        return username


class AccountAdmin(ConsoleAdmin):
    """What people and service accounts share."""

    audited: tuple[str, ...]
    final_fields = ("username",)
    list_filter = ("is_active", "groups")
    search_fields = ("username", "first_name", "last_name", "email")
    ordering = ("username",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).prefetch_related("groups")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        is_erased = obj is not None and obj.username.startswith("(erased ")
        return not is_erased and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        if not change:
            obj.set_unusable_password()
            obj.save()
            record_edit("user.created", obj, after=_values(obj, self.audited))
        elif changed := [name for name in form.changed_data if name in self.audited]:
            before = _values(User.objects.get(pk=obj.pk), changed)
            obj.save(update_fields=changed)
            record_edit("user.changed", obj, before=before, after=_values(obj, changed))

    @admin.display(description=_("name"))
    def full_name(self, person: User) -> str:
        return person.get_full_name()

    @admin.display(description=_("roles and groups"))
    def member_of(self, person: User) -> str:
        names = sorted(group.name for group in person.groups.all())
        return ", ".join([str(_("administrator")), *names] if person.is_superuser else names)


def _values(user: User, names: Iterable[str]) -> dict[str, object]:
    values = {name: getattr(user, name) for name in names}
    return {name: v.name if isinstance(v, Group) else v for name, v in values.items()}


@admin.register(User)
class PersonAdmin(AccountAdmin):
    audited = ("username", "first_name", "last_name", "email", "is_active", "is_superuser")
    form = PersonForm
    add_label = _("Invite a person")
    change_form_outer_before_template = "admin/console/person_link.html"
    list_display = ("username", "full_name", "email", "member_of", "state")
    add_fieldsets = (
        (None, {"fields": ("username", "first_name", "last_name", "email")}),
        (_("Access"), {"fields": ("groups", "is_superuser")}),
    )
    fieldsets = (
        add_fieldsets[0],
        (_("Access"), {"fields": ("groups", "is_superuser", "is_active")}),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        people = super().get_queryset(request).filter(is_service_account=False)
        return people.prefetch_related("company_accounts")

    def get_urls(self) -> list[Any]:
        return [self.row_action("link", self.show_new_link), *super().get_urls()]

    def get_form(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, **kwargs)
        if obj == request.user:
            # Nobody locks themselves out, so an administrator always remains.
            form.base_fields["is_superuser"].disabled = form.base_fields["is_active"].disabled = (
                True
            )
        return form

    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> Any:
        context["has_password"] = context["original"] and has_password(context["original"])
        context["may_use_password"] = context["original"] and may_use_password(context["original"])
        return super().render_change_form(request, context, **kwargs)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        kept = form.cleaned_data["groups"] if form.instance.is_active else ()
        if left := set(form.initial.get("groups", ())) - set(kept):
            groups_lost_people.send(Group, request=request, groups={group.name for group in left})

    def response_add(self, request: HttpRequest, obj: User, **kwargs: Any) -> HttpResponse:
        return self.show_new_link(request, obj)

    def show_new_link(self, request: HttpRequest, person: User) -> HttpResponse:
        if not person.is_active:
            messages.error(request, _("Make this person active first."))
            return redirect(page_of(person))
        if not may_use_password(person):
            how = _(
                "%s signs in with a company account. "
                "Link it under “Company accounts” after their first try."
            )
            messages.info(request, how % person)
            return redirect(page_of(person))
        purpose = Purpose.PASSWORD_RESET if has_password(person) else Purpose.INVITATION
        link = create_link(person, purpose, actor=Caller.of(request.user))
        title = _("Password reset for %s") if has_password(person) else _("Invitation for %s")
        context = {
            "opts": self.opts,
            "original": person,
            "title": title % person.display_name,
            "secret": request.build_absolute_uri(settings.PUBLIC_URL + link),
            "expires_at": timezone.now() + LIFETIMES[purpose],
            "back": page_of(person),
        }
        return render_page(request, "admin/console/shown_once.html", context)

    @admin.display(description=_("state"))
    def state(self, person: User) -> str:
        if not person.is_active:
            return badge(_("Deactivated"))
        return (
            badge(_("Active"), "good")
            if has_password(person) or person.company_accounts.all()
            else badge(_("No password"), "warn")
        )
