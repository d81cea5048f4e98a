"""A kind's values: the list, one value's form, and the import of a spreadsheet."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from agents.admin.business.frame import render_tab
from agents.business.importing import import_values
from agents.business.rights import require_owner
from agents.business.sheets import Columns
from agents.business.values import Entry, store_values
from agents.models import ObjectKind
from agents.models.business import MAX_CODE_LENGTH, MAX_LABEL_LENGTH
from config.accounts.caller import Caller
from config.core.console.base import page_of
from config.core.forms import posted, refusals_on

VALUES_PER_PAGE = 50


class _Text(forms.CharField):
    widget = UnfoldAdminTextInputWidget


class ValueForm(forms.Form):
    code = _Text(
        label=_("Code"), max_length=MAX_CODE_LENGTH, help_text=_("Exactly as the tools take it.")
    )
    label = _Text(label=_("Label"), max_length=MAX_LABEL_LENGTH, required=False)
    active = forms.BooleanField(label=_("Active: calls may use it"), required=False, initial=True)


class ImportForm(forms.Form):
    file = forms.FileField(
        label=_("Spreadsheet"),
        help_text=_("XLSX, XLS or CSV, with a row of headings. If any row is bad, none is added."),
        widget=forms.FileInput({"class": "cs-input"}),
    )
    code = _Text(
        label=_("Heading of the codes"), required=False, help_text=_("Unless it is Code or ID.")
    )
    label = _Text(
        label=_("Heading of the labels"), required=False, help_text=_("Unless it is Label or Name.")
    )
    active = _Text(
        label=_("Heading of the yes or no for “active”"),
        required=False,
        help_text=_("Unless it is Active, or there is none."),
    )
    sheet = _Text(label=_("Sheet"), required=False, help_text=_("If several sheets have codes."))
    retire_others = forms.BooleanField(
        label=_("Retire the values that are not in the file"), required=False
    )


def listing(request: HttpRequest, kind: ObjectKind) -> HttpResponse:
    query = request.GET.get("q", "").replace("\0", "").strip()[:MAX_LABEL_LENGTH]
    rows = kind.entries.all()
    if query:
        rows = rows.filter(Q(code__icontains=query) | Q(label__icontains=query))
    page = Paginator(rows, VALUES_PER_PAGE).get_page(request.GET.get("page"))
    return render_tab(request, kind, "values", page=page, query=query)


def edit(request: HttpRequest, kind: ObjectKind, value_id: int | None = None) -> HttpResponse:
    actor = Caller.of(request.user)
    require_owner(kind, actor)
    initial = model_to_dict(get_object_or_404(kind.entries, pk=value_id)) if value_id else {}
    form = ValueForm(posted(request), initial=initial)
    form.fields["code"].disabled = bool(value_id)
    if form.is_valid():
        with refusals_on(form):
            entry = Entry(**form.cleaned_data)
            store_values(kind, [entry], actor=actor, origin="the console", only_new=not value_id)
            messages.success(request, _("Saved %s. It applies from the next call.") % entry.code)
            return redirect(page_of(kind, "new_value" if "another" in request.POST else "values"))
    return render_tab(request, kind, "values", "value", form=form, is_new=not value_id)


def upload(request: HttpRequest, kind: ObjectKind) -> HttpResponse:
    actor = Caller.of(request.user)
    require_owner(kind, actor)
    form = ImportForm(posted(request), request.FILES or None)
    if form.is_valid():
        given = dict(form.cleaned_data)
        file, retire = given.pop("file"), given.pop("retire_others")
        with refusals_on(form):
            columns = Columns(**given)
            tally = import_values(
                kind, file.name, file.read(), actor=actor, columns=columns, retire_others=retire
            )
            messages.success(request, str(tally))
            return redirect(page_of(kind, "values"))
    return render_tab(request, kind, "import", form=form)
