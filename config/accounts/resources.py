"""A table that people edit, over REST, with the permissions that the console gives each role."""

from collections import Counter
from typing import Any, ClassVar

from django.db import IntegrityError, transaction
from django.db.models import Model, Prefetch, ProtectedError, QuerySet
from django.urls import URLPattern, path
from django.utils.translation import gettext as _
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter, inline_serializer
from rest_framework import serializers, viewsets
from rest_framework.parsers import JSONParser
from rest_framework.request import Request
from rest_framework.response import Response

from config.accounts.api import caller_of
from config.accounts.caller import Caller
from config.accounts.roles import PERMISSIONS
from config.core.api import PAGE_PARAMETERS, answers, json_object, paginate, refusals
from config.core.console.uses import counted, uses_of
from config.core.edits import acting_as
from config.core.errors import Conflict, NotFound, Problems
from config.core.serializers import RowSerializer

_VERBS = {"GET": "view", "POST": "add", "PATCH": "change", "DELETE": "delete"}


class InUse(Problems):
    status = 409
    code = "in_use"


class ResourceSchema(AutoSchema):
    view: Any

    def get_operation_id(self) -> str:
        verb = {"retrieve": "get", "partial_update": "change"}.get(self.view.action)
        plural = "s" if self.view.action == "list" else ""
        return f"{verb or self.view.action}_{self.view.noun}{plural}"

    def get_override_parameters(self) -> list[Any]:
        parameters = list(PAGE_PARAMETERS) if self.view.action == "list" else []
        if self.method in ("PATCH", "DELETE"):
            about = "The ETag of what you read, or `*` to write over whatever is there."
            parameters.append(OpenApiParameter("If-Match", str, "header", True, about))
        if self.view.action != "list":
            parameters.append(OpenApiParameter("ETag", str, "header", response=[200, 201, 202]))
        return parameters

    def get_response_serializers(self) -> Any:
        row = self.view.serializer_class
        if self.view.action == "list":
            page = {"results": row(many=True), "next": serializers.URLField(allow_null=True)}
            name = row.__name__.removesuffix("Serializer")
            return answers(inline_serializer(f"{name}Page", page), 403)
        if self.method == "GET":
            return answers(row, 403)
        responses = refusals(403, 409, *(() if self.method == "POST" else (412, 428)))
        success = {"POST": 201, "PATCH": 200, "DELETE": 204}[self.method]
        return {success: None if success == 204 else row, **responses}

    def _is_list_view(self, serializer: Any = None) -> bool:
        return False  # A page is an object that holds the list.


class Resource(viewsets.GenericViewSet):
    schema = ResourceSchema()
    parser_classes = [JSONParser]
    serializer_class: type[RowSerializer]

    noun: ClassVar[str]
    """For the names of its operations."""
    related: ClassVar[tuple[str, ...]] = ()
    """What to join beyond the row's own foreign keys."""

    @classmethod
    def urls(cls, route: str, converter: str, *, fixed_rows: bool = False) -> list[URLPattern]:
        many = {"get": "list"} | ({} if fixed_rows else {"post": "create"})
        one = {"get": "retrieve", "patch": "partial_update"}
        one |= {} if fixed_rows else {"delete": "destroy"}
        return [
            path(route, cls.as_view(many)),  # type: ignore[arg-type]
            path(f"{route}/<{converter}:{cls.lookup_field}>", cls.as_view(one)),  # type: ignore[arg-type]
        ]

    @property
    def model(self) -> Any:
        return self.serializer_class.Meta.model

    @property
    def caller(self) -> Caller:
        return caller_of(self.request)

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        verb, options = _VERBS.get(request.method or "", "view"), self.model._meta
        needed = f"{options.app_label}.{verb}_{options.model_name}"
        self.caller.require_role(*(role for role in PERMISSIONS if needed in PERMISSIONS[role]))

    def parent(self) -> dict[str, Model]:
        """The row that the path names before this one, by the column that points at it."""
        return {}

    def authorise(self, row: Any) -> None:
        """Before a write, in its transaction: refuse what the caller's role alone would allow."""

    def save(self, row: Any) -> None:
        row.save()

    def after_commit(self, row: Any, changed: dict[str, Any]) -> None:
        """For whatever waits on another system."""

    def get_queryset(self) -> QuerySet[Any]:
        options = self.model._meta
        joined = [column.name for column in options.fields if column.is_relation]
        linked = [
            Prefetch(column.name, column.related_model._default_manager.order_by("pk"))
            for column in options.many_to_many
        ]
        rows = self.model._default_manager.prefetch_related(*linked)
        return rows.select_related(*joined, *self.related)

    def get_object(self, *, locked: bool = False) -> Any:
        key = self.kwargs[self.lookup_field]
        rows = self.get_queryset().filter(**self.parent())
        if locked:
            # First without the joins: they would be those of the row from before the wait.
            alone = rows.select_related(None).prefetch_related(None).order_by()
            self._named(alone.select_for_update(no_key=True, of=["self"]), key)
        return self._named(rows, key)

    def _named(self, rows: QuerySet[Any], key: object) -> Any:
        row = None if "\0" in str(key) else rows.filter(**{self.lookup_field: key}).first()
        if row is None:
            parts = {"kind": self.model._meta.verbose_name, "key": key}
            raise NotFound(_("There is no %(kind)s “%(key)s”.") % parts)
        return row

    def list(self, request: Request, **_path: Any) -> Response:
        rows = self.get_queryset().filter(**self.parent())
        present = self.get_serializer().to_representation
        return paginate(request, rows, ordering=[self.lookup_field], present=present)

    def retrieve(self, request: Request, **_path: Any) -> Response:
        return self._answer(self.get_object())

    def create(self, request: Request, **_path: Any) -> Response:
        serializer = self.serializer_class(data=json_object(request))
        with transaction.atomic(), acting_as(self.caller.username):
            row = self.new_row()
            self.authorise(row)
            changed = self._write(row, serializer)
        self.after_commit(row, changed)
        return self._answer(self.get_queryset().get(pk=row.pk), status=201)

    def new_row(self) -> Any:
        return self.model(**self.parent())

    def partial_update(self, request: Request, **_path: Any) -> Response:
        with transaction.atomic(), acting_as(self.caller.username):
            row = self._unchanged_row()
            serializer = self.serializer_class(row, data=json_object(request), partial=True)
            changed = self._write(row, serializer)
        self.after_commit(row, changed)
        return self._answer(self.get_queryset().get(pk=row.pk))

    def destroy(self, request: Request, **_path: Any) -> Response:
        with transaction.atomic(), acting_as(self.caller.username):
            row = self._unchanged_row()
            if uses := uses_of(row):
                raise _in_use(row, uses)
            try:
                row.delete()
            except ProtectedError as error:
                # Only counted: their names may be private.
                kinds = Counter(type(user) for user in error.protected_objects)
                raise _in_use(row, [counted(*kind) for kind in kinds.items()]) from None
        return Response(status=204)

    def _unchanged_row(self) -> Any:
        self.authorise(self.get_object())
        row = self.get_object(locked=True)
        self.serializer_class().require_match(row, self.request.headers.get("If-Match"))
        return row

    def _write(self, row: Any, serializer: RowSerializer) -> dict[str, Any]:
        changed = serializer.fill(row)
        if changed or row._state.adding:
            try:
                self.save(row)
            except IntegrityError:
                raise Conflict(_("Someone else has just added the same.")) from None
            for column in row._meta.many_to_many:
                if column.name in changed:
                    getattr(row, column.name).set(changed[column.name])
        return changed

    def _answer(self, row: Any, status: int = 200) -> Response:
        body = self.get_serializer().to_representation(row)
        return Response(body, status, headers={"ETag": body["etag"]})


def _in_use(row: Model, uses: list[str]) -> InUse:
    refusal = InUse(uses)
    refusal.message = _("“%s” is in use, so it cannot be deleted.") % row
    return refusal
