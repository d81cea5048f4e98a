"""The base classes of the console's pages."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.contrib.admin.utils import NestedObjects, unquote
from django.contrib.admin.widgets import RelatedFieldWidgetWrapper
from django.core.exceptions import PermissionDenied
from django.db import DEFAULT_DB_ALIAS, models
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from config.core.console.forms import MultilineField, SecretInput, VersionedForm
from config.core.console.history import entries_about, history_context
from config.core.console.locking import LockedForm
from config.core.console.uses import counted, uses_of
from config.core.errors import Forbidden
from config.core.fields import SecretField

TUCKED_AWAY = {"classes": ("collapse",)}
"""For a fieldset that starts folded."""


def render_page(
    request: HttpRequest, template: str, context: dict[str, Any], *, status: int = 200
) -> TemplateResponse:
    """A page in the console's frame. `opts` and `original` in the context make its breadcrumbs."""
    context = {**admin.site.each_context(request), **context}
    return TemplateResponse(request, template, context, status=status)


def page_of(row: models.Model, page: str = "change") -> str:
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_{page}", args=[row.pk])


class ConsoleAdmin(ModelAdmin):
    form = LockedForm
    actions = None
    list_per_page = 50
    warn_unsaved_form = True
    change_form_template = "admin/console/change_form.html"
    delete_confirmation_template = "admin/console/delete.html"

    add_label: Any = None
    """The words on the list's button, and over the empty form."""

    final_fields: tuple[str, ...] = ()
    """Names that other things refer to. They are read-only once the row exists."""

    def row_url(self, route: str, name: str, view: Callable[..., HttpResponse]) -> URLPattern:
        """A page below a row's address, for whoever may see it: `view(request, row, ...)`."""

        def with_row(request: HttpRequest, pk: int, **parts: Any) -> HttpResponse:
            try:
                return view(request, get_object_or_404(self.get_queryset(request), pk=pk), **parts)
            except Forbidden as refusal:
                raise PermissionDenied(refusal.message) from None

        return self.page_url(f"<int:pk>/{route}/", name, with_row)

    def page_url(self, route: str, name: str, view: Callable[..., Any]) -> URLPattern:
        """A page below the list's address, for whoever may see the list."""

        def checked(request: HttpRequest, **parts: Any) -> Any:
            if not self.has_view_permission(request):
                raise PermissionDenied
            return view(request, **parts)

        name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        return path(route, self.admin_site.admin_view(checked), name=name)

    def row_action(self, name: str, view: Callable[..., HttpResponse]) -> URLPattern:
        return self.row_url(name.replace("_", "-"), name, require_POST(view))

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        row = super().get_object(request, object_id, from_field)
        if row is None or request.method != "POST":
            return row
        # Locked and read again, so that nobody saves between the form's check and its write.
        return self.model.objects.select_for_update(no_key=True).filter(pk=row.pk).first()

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        return (*self.readonly_fields, *(self.final_fields if obj else ()))

    def get_prepopulated_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return {} if obj else self.prepopulated_fields

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if isinstance(db_field, SecretField):
            return db_field.formfield(widget=SecretInput, max_length=8000)
        if db_field.many_to_many:
            choices = db_field.related_model.objects.order_by("name")
            widget = UnfoldAdminCheckboxSelectMultipleWidget
            return db_field.formfield(widget=widget, queryset=choices)
        if isinstance(db_field, models.TextField):
            kwargs["form_class"] = MultilineField
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if field and isinstance(field.widget, RelatedFieldWidgetWrapper):
            field.widget = field.widget.widget  # Without the pop-ups that edit the other table.
        return field

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        fieldsets = super().get_fieldsets(request, obj)
        if obj is None or self.has_change_permission(request, obj):
            return fieldsets
        # A read-only page prints each field's value.
        secrets = {field.name for field in self.opts.fields if isinstance(field, SecretField)}
        return [
            (title, {**options, "fields": [n for n in options["fields"] if n not in secrets]})
            for title, options in fieldsets
        ]

    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> Any:
        context.update(show_save_and_continue=False, show_save_and_add_another=False)
        return super().render_change_form(request, context, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if not change or form.has_changed():
            super().save_model(request, obj, form, change)

    def log_addition(self, *args: Any, **kwargs: Any) -> Any:
        """The audit log takes the place of the admin's own."""

    log_change = log_deletions = log_addition

    def response_post_save_add(self, request: HttpRequest, obj: Any) -> HttpResponse:
        return redirect(page_of(obj))

    def response_post_save_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        return redirect(request.get_full_path())

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """What goes with a row is part of it. It needs no permission, and is only counted."""
        if uses := [use for row in objs for use in uses_of(row)]:
            return [], {}, set(), uses
        collector: Any = NestedObjects(using=DEFAULT_DB_ALIAS, origin=objs)
        collector.collect(objs)
        kept = Counter(type(row) for row in collector.protected)
        counts = {
            model._meta.verbose_name_plural: len(rows)
            for model, rows in collector.model_objs.items()
            if not model._meta.auto_created
        }
        return [str(row) for row in objs], counts, set(), [counted(*each) for each in kept.items()]

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        """For reading only: a revert would go round the form and its lock."""
        if not self.has_view_permission(request):
            raise PermissionDenied
        row = self.get_object(request, unquote(object_id)) if request.method != "POST" else None
        if row is None:
            raise Http404
        context = {
            **history_context(row, self.history_entries(request, row), request.GET.get("page")),
            "title": _("History of %s") % row,
            "opts": self.opts,
            "original": row,
        }
        return self.render_history(request, row, context)

    def history_entries(self, request: HttpRequest, row: Any) -> models.Q:
        return entries_about(self.model.objects.filter(pk=row.pk), self.model)

    def render_history(self, request: HttpRequest, row: Any, context: Any) -> HttpResponse:
        return render_page(request, "admin/console/history.html", context)


class VersionedAdmin(ConsoleAdmin):
    """For a VersionedModel."""

    form = VersionedForm


class ReadOnlyAdmin(ConsoleAdmin):
    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> Any:
        return super().render_change_form(request, {**context, "show_history": False}, **kwargs)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
