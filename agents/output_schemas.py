"""Structured output: the JSON Schema that an answer must fit, and the check of an answer.

Any user may send a schema, so a check is given only a moment, whatever the schema asks for.
"""

import re
import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

import regex
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from jsonschema import FormatChecker, validators
from jsonschema import ValidationError as Mismatch
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from agents.arguments import MAX_ARGUMENT_DEPTH, argument_validator, schema_problem
from config.core import exact_json

MAX_SCHEMA_LENGTH = 50_000
MAX_SCHEMA_DEPTH = 18
CHECK_SECONDS = 2

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class Misfit(Exception):
    """Its message says what is wrong with the answer, to the model and to the user."""


def instruction_for(schema: dict[str, Any]) -> str:
    return (
        "Your final answer must be one JSON value and nothing else. It must fit this JSON Schema, "
        f"and no earlier one:\n{exact_json.dumps(schema)}"
    )


def validate_output_schema(schema: Any) -> None:
    if not isinstance(schema, dict) or not schema:
        raise ValidationError(_('Write a JSON Schema, such as {"type": "object"}.'))
    is_too_deep = exact_json.depth(schema) > MAX_SCHEMA_DEPTH
    if is_too_deep or len(exact_json.encode(schema)) > MAX_SCHEMA_LENGTH:
        message = _("A schema may have %(length)d characters, nested %(depth)d deep.")
        raise ValidationError(message % {"length": MAX_SCHEMA_LENGTH, "depth": MAX_SCHEMA_DEPTH})
    if not isinstance(schema.get("$schema", ""), str):
        raise ValidationError(_("“$schema” must be text."))
    if problem := schema_problem(schema):
        raise ValidationError(_("This is not a valid JSON Schema: %s") % problem)
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    for part in _objects_in(schema):
        # Both would be checked by code that knows no time limit.
        if "patternProperties" in part or (part is not schema and "$schema" in part):
            raise ValidationError(_("Leave out “patternProperties”, and any inner “$schema”."))
        if isinstance(reference := part.get("$ref"), str):
            try:
                resolver.lookup(reference)
            except (Unresolvable, ValueError, TypeError):
                message = _("The reference “%s” leads to nothing in this schema.")
                raise ValidationError(message % reference[:100]) from None


def _objects_in(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _objects_in(item)


def fitting_json(schema: dict[str, Any], answer: str, formats: FormatChecker | None = None) -> str:
    """The answer as bare JSON text, or raise Misfit. It can take a while: use a thread."""
    text = answer.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    try:
        value = exact_json.loads(text)
    except ValueError as error:
        raise Misfit(f"it is not valid JSON ({error})") from None
    if exact_json.depth(value) > MAX_ARGUMENT_DEPTH:
        raise Misfit(f"it is nested more than {MAX_ARGUMENT_DEPTH} deep")
    try:
        errors = list(islice(_timed_validator(schema, formats).iter_errors(value), 5))
    except TimeoutError:
        raise Misfit("checking it against the schema takes too long") from None
    except (Unresolvable, RecursionError, AttributeError, regex.error):
        raise Misfit("the schema has a reference or a pattern that cannot be followed") from None
    if errors:
        raise Misfit("; ".join(f"{error.json_path}: {error.message[:300]}" for error in errors))
    return text


def _timed_validator(schema: dict[str, Any], formats: FormatChecker | None) -> Any:
    exact, deadline = type(argument_validator(schema)), time.monotonic() + CHECK_SECONDS

    def seconds_left() -> float:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    def timed(check: Any) -> Any:
        def check_in_time(*arguments: Any) -> Any:
            seconds_left()
            return check(*arguments)

        return check_in_time

    def pattern(validator: Any, wanted: str, value: Any, _schema: object) -> Iterator[Mismatch]:
        if isinstance(value, str) and not regex.search(
            wanted, value, timeout=seconds_left(), concurrent=True
        ):
            yield Mismatch(f"{value!r} does not match {wanted!r}")

    checks = {keyword: timed(check) for keyword, check in exact.VALIDATORS.items()}
    # With `$schema` left in, a reference to the root would go on with the library's own checks.
    bare = {key: value for key, value in schema.items() if key != "$schema"}
    extended = validators.extend(exact, checks | {"pattern": pattern})
    return extended(bare, registry=Registry(), format_checker=formats)
