"""A versioned row as JSON. Its fields are the model's editable columns, checked by the model."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import models
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from config.core import exact_json
from config.core.errors import Invalid, Problems, Refusal
from config.core.fields import ExactJSONField, SecretField
from config.core.suggestions import instead_of
from config.core.versioned import SECRET_WOULD_MOVE, VersionedModel

MAX_SECRET_LENGTH = 8000
FINGERPRINT_LENGTH = 6


class PreconditionRequired(Refusal):
    status = 428
    code = "if_match_required"


class PreconditionFailed(Refusal):
    status = 412
    code = "stale"

    def __init__(self, message: str, differences: dict[str, Any]) -> None:
        super().__init__(message)
        self.differences = differences

    def as_json(self) -> dict[str, Any]:
        return {**super().as_json(), "differences": self.differences}


class Text(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return super().to_internal_value(data.replace("\r\n", "\n").replace("\r", "\n"))


class ExactDecimal(serializers.DecimalField):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options, coerce_to_string=False)


class FiniteFloat(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        number = super().to_internal_value(data)
        if isinstance(data, bool) or not math.isfinite(number):
            self.fail("invalid")
        return number


@extend_schema_field(OpenApiTypes.ANY)
class ExactJSON(serializers.Field):
    def __init__(self, *, model_field: object = None, **options: Any) -> None:
        super().__init__(**options)

    def to_internal_value(self, data: Any) -> Any:
        return data

    def to_representation(self, value: Any) -> Any:
        return value


class ByName(serializers.SlugRelatedField):
    """Another row, by a name that is the same in every installation."""

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, str) or "\0" in data:
            self.fail("invalid")
        return super().to_internal_value(data)


class RowSerializer(serializers.ModelSerializer):
    """Subclasses set `Meta.model`. A declared field replaces the column that is its source."""

    serializer_field_mapping = {
        **serializers.ModelSerializer.serializer_field_mapping,
        models.CharField: Text,
        models.TextField: Text,
        models.DecimalField: ExactDecimal,
        models.FloatField: FiniteFloat,
        ExactJSONField: ExactJSON,
    }

    final_fields: ClassVar[tuple[str, ...]] = ()
    """Names that other things refer to. They cannot change once the row exists."""
    shown_fields: ClassVar[tuple[str, ...]] = ()
    """Columns to show although nobody edits them."""
    hidden_fields: ClassVar[tuple[str, ...]] = ()

    etag = serializers.SerializerMethodField(help_text="Send it as `If-Match`.")

    @property
    def _table(self) -> Any:
        model: Any = self.Meta.model
        return model._meta

    def get_field_names(self, declared_fields: Any, info: Any) -> list[str]:
        options = self._table
        replaced = {field.source for field in declared_fields.values()}
        columns = [
            column.name
            for column in (*options.concrete_fields, *options.many_to_many)
            if column.editable and column.name not in {*self.hidden_fields, *replaced}
        ]
        return list(dict.fromkeys([*columns, *self.shown_fields, *declared_fields, "updated_at"]))

    def build_standard_field(self, field_name: str, model_field: Any) -> Any:
        kind, options = super().build_standard_field(field_name, model_field)
        if isinstance(model_field, SecretField):
            options.setdefault("max_length", MAX_SECRET_LENGTH)
            options.update(write_only=True, help_text="Left out, it is kept. Empty, it is removed.")
        return kind, options

    def build_relational_field(self, field_name: str, relation_info: Any) -> Any:
        _kind, options = super().build_relational_field(field_name, relation_info)
        options.pop("view_name", None)
        columns = {column.name for column in relation_info.related_model._meta.fields}
        name = next(name for name in ("username", "slug", "name") if name in columns)
        return ByName, {**options, "slug_field": name}

    @cached_property
    def _compared(self) -> list[Any]:
        return [field for field in self._readable_fields if not field.read_only]

    @cached_property
    def secrets(self) -> list[str]:
        columns = self._table.concrete_fields
        return [column.name for column in columns if isinstance(column, SecretField)]

    def _shown_values(self, row: VersionedModel) -> dict[str, Any]:
        stored = ((field, field.get_attribute(row)) for field in self._compared)
        return {
            field.field_name: None if value is None else field.to_representation(value)
            for field, value in stored
        }

    def get_etag(self, row: VersionedModel) -> str:
        """It holds a fingerprint of each value, so that a stale one tells what has changed."""
        prints = "".join(map(_fingerprint, self._shown_values(row).values()))
        return f'"{row.pk}.{row.revision}.{prints}"'

    def require_match(self, row: VersionedModel, header: str | None) -> None:
        if not header:
            raise PreconditionRequired(_("Read it first, and send its ETag as If-Match."))
        # A proxy that compresses answers marks their tags as weak.
        sent = [tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")]
        if sent == ["*"] or self.get_etag(row).strip('"') in sent:
            return
        seen = sent[0].rpartition(".")[2]
        differences = {
            name: value
            for index, (name, value) in enumerate(self._shown_values(row).items())
            if not seen.startswith(_fingerprint(value), index * FINGERPRINT_LENGTH)
        }
        message = _("“%s” has changed since you read it.") % row
        if differences:
            message += " " + _("These differ: %s.") % ", ".join(differences)
        raise PreconditionFailed(message, differences)

    @sensitive_variables()
    def fill(self, row: VersionedModel) -> dict[str, Any]:
        """Put the data on the row and check it, unsaved. Returns the values that differ."""
        self._refuse_unwritable_keys(row)
        if not self.is_valid():
            raise _refusal(self.errors)
        values, is_new = self.validated_data, row._state.adding
        links = {column.name for column in row._meta.many_to_many}
        changed = {
            name: value
            for name, value in values.items()
            if is_new or _differs(getattr(row, name), value, is_link=name in links)
        }
        kept = [name for name in self.secrets if getattr(row, name) and name not in values]
        if kept and row.is_moved_by(values):
            raise _refusal({name: [SECRET_WOULD_MOVE] for name in kept})
        for name in changed.keys() - links:
            setattr(row, name, changed[name])
        try:
            row.full_clean()
            self.check(row, changed)
        except ValidationError as error:
            raise _refusal(error.update_error_dict({})) from None
        return changed

    def check(self, row: Any, changed: Mapping[str, Any]) -> None:
        """What the model alone cannot check. Raises ValidationError."""

    def _refuse_unwritable_keys(self, row: VersionedModel) -> None:
        """What was read may be sent back whole, so a key that cannot change may stay as it is."""
        stored = {} if row._state.adding else self.to_representation(row)
        faults = {}
        for key, value in self.initial_data.items():
            is_same = key in stored and _fingerprint(value) == _fingerprint(stored[key])
            if key not in self.fields:
                writable = [name for name, field in self.fields.items() if not field.read_only]
                faults[key[:80]] = [_("There is no such field.") + instead_of(key, writable)]
            elif not is_same and (
                self.fields[key].read_only or (stored and key in self.final_fields)
            ):
                faults[key] = [_("This cannot be changed.")]
        if faults:
            raise _refusal(faults)


class SecretHolderSerializer(RowSerializer):
    stored_secrets = serializers.SerializerMethodField(help_text="The secrets that have a value.")

    def get_stored_secrets(self, row: VersionedModel) -> list[str]:
        return [name for name in self.secrets if getattr(row, name)]


def _fingerprint(value: object) -> str:
    return exact_json.digest(value)[:FINGERPRINT_LENGTH]


def _differs(stored: Any, wanted: Any, *, is_link: bool) -> bool:
    return set(stored.all()) != set(wanted) if is_link else exact_json.differs(stored, wanted)


def _refusal(faults: Mapping[str, Any]) -> Invalid:
    """The first field is named, and every fault is listed."""
    refusal = Problems(
        [
            message if name == NON_FIELD_ERRORS else f"{name}: {message}"
            for name, messages in faults.items()
            for message in ValidationError(list(messages)).messages
        ][:200]
    )
    refusal.field = next((name for name in faults if name != NON_FIELD_ERRORS), None)
    return refusal
