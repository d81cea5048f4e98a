"""Checking a model's arguments against a tool's JSON Schema."""

from decimal import Decimal
from fractions import Fraction
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.protocols import Validator
from referencing import Registry
from referencing.exceptions import Unresolvable

from config.core import exact_json

MAX_ARGUMENT_DEPTH = 32
MAX_ARGUMENT_LENGTH = 1_000_000


class BadArguments(Exception):
    """Its message goes to the model, which may try again."""


def _is_integer(checker: object, value: object) -> bool:
    return type(value) is int or (isinstance(value, Decimal) and value == int(value))


def _multiple_of(validator: Any, step: Any, value: Any, schema: object) -> Any:
    # Decimal's remainder gives up past 28 digits.
    if validator.is_type(value, "number") and Fraction(value) % Fraction(step):
        yield ValidationError(f"{value} is not a multiple of {step}")


@cache
def _with_decimals(dialect: Any) -> Any:
    checker = dialect.TYPE_CHECKER.redefine("integer", _is_integer)
    return validators.extend(dialect, {"multipleOf": _multiple_of}, type_checker=checker)


def _dialect(schema: dict[str, Any]) -> Any:
    return validators.validator_for(schema, default=Draft202012Validator)


def schema_problem(schema: dict[str, Any]) -> str | None:
    return _problem_of_written(exact_json.encode(schema))


@lru_cache(1024)  # A check takes milliseconds, and each publish repeats it for every tool.
def _problem_of_written(written: bytes) -> str | None:
    schema = exact_json.loads(written)
    try:
        _dialect(schema).check_schema(schema)
    except SchemaError as error:
        return error.message[:200]
    return None


def argument_validator(schema: dict[str, Any]) -> Validator:
    # An empty registry: a schema's $ref must never make us fetch an address.
    return _with_decimals(_dialect(schema))(schema, registry=Registry())


def parse_arguments(text: str) -> dict[str, Any]:
    if len(text) > MAX_ARGUMENT_LENGTH:
        raise BadArguments(f"The arguments are longer than {MAX_ARGUMENT_LENGTH} characters.")
    try:
        arguments = exact_json.loads(text.strip() or "{}")
    except ValueError as error:
        raise BadArguments(f"The arguments are not valid JSON ({error}): {text[:500]}") from None
    if not isinstance(arguments, dict):
        raise BadArguments(f"The arguments must be a JSON object, not: {text[:500]}")
    if exact_json.depth(arguments) > MAX_ARGUMENT_DEPTH:
        raise BadArguments(f"The arguments are nested more than {MAX_ARGUMENT_DEPTH} deep.")
    return arguments


def check_arguments(validator: Validator, arguments: dict[str, Any]) -> None:
    try:
        errors = list(islice(validator.iter_errors(arguments), 5))
    except (Unresolvable, RecursionError):
        raise BadArguments("The tool's schema has a reference that leads nowhere.") from None
    if errors:
        problems = "; ".join(f"{error.json_path}: {error.message[:300]}" for error in errors)
        raise BadArguments(f"The arguments do not fit the tool's schema. {problems}")
