"""Shapes in the OpenAPI schema. Two classes of one name must not become one component."""

from collections.abc import Iterator
from typing import Any

import pydantic
from drf_spectacular.contrib.pydantic import PydanticExtension
from drf_spectacular.plumbing import ResolvedComponent
from pydantic.json_schema import CoreRef, DefsRef, GenerateJsonSchema, JsonSchemaMode
from rest_framework.serializers import Serializer

_names: dict[str, str] = {}


def _serializer_names(base: type[Serializer[Any]] = Serializer) -> Iterator[str]:
    for each in base.__subclasses__():
        yield each.__name__.removesuffix("Serializer")
        yield from _serializer_names(each)


def _name_of(module: str, qualified_name: str) -> str:
    """The first class keeps its name. Others get as much of their module's as they need."""
    key, name = f"{module}.{qualified_name}", qualified_name.replace(".", "")
    if key not in _names:
        taken, packages = {*_names.values(), *_serializer_names()}, module.split(".")
        while name in taken and packages:
            if (package := packages.pop()) not in ("api", "rest", "shapes", "models"):
                name = package.title().replace("_", "") + name
        _names[key] = name
    return _names[key]


class _Naming(GenerateJsonSchema):
    def get_defs_ref(self, core_mode_ref: tuple[CoreRef, JsonSchemaMode]) -> DefsRef:
        reference, mode = core_mode_ref
        path, _colon, identity = reference.partition(":")
        parts = path.split(".")
        first_class = next(at for at, part in enumerate(parts) if part.lstrip("_")[0].isupper())
        name = _name_of(".".join(parts[:first_class]), ".".join(parts[first_class:]))
        return super().get_defs_ref((CoreRef(f"{name}:{identity}"), mode))


def component_name(shape: type[pydantic.BaseModel]) -> str:
    return _name_of(shape.__module__, shape.__qualname__)


def schema_of(
    shape: type[pydantic.BaseModel], mode: JsonSchemaMode
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The shape's schema, and the components that it refers to."""
    template = "#/components/schemas/{model}"
    schema = shape.model_json_schema(ref_template=template, schema_generator=_Naming, mode=mode)
    return schema, schema.pop("$defs", {})


class Shapes(PydanticExtension):
    priority = 1

    def get_name(self, auto_schema: Any, direction: Any) -> str:
        super().get_name(auto_schema, direction)
        return component_name(self.target)

    def map_serializer(self, auto_schema: Any, direction: Any) -> dict[str, Any]:
        schema, parts = schema_of(self.target, "serialization")
        for name, part in parts.items():
            component = ResolvedComponent(name, ResolvedComponent.SCHEMA, part, name)
            auto_schema.registry.register_on_missing(component)
        return schema


def allow_overlapping_alternatives(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """The generator writes `oneOf`, which a value fails if it fits two, as null fits any JSON."""
    for component in result["components"]["schemas"].values():
        for schema in (component, *component.get("properties", {}).values()):
            if "oneOf" in schema and "discriminator" not in schema:
                schema["anyOf"] = schema.pop("oneOf")
    return result


def add_common_refusals(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """Those that come before any view, or from the services that all views call."""
    error = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for path in result["paths"].values():
        for method, operation in path.items():
            for status in (
                "400",
                "401",
                "403",
                "404",
                *(("409", "413") if method != "get" else ()),
            ):
                operation["responses"].setdefault(status, {"description": "", "content": error})
    return result
