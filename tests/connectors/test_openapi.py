"""Reading OpenAPI files."""

import json

import pytest

from agents.arguments import BadArguments, argument_validator, check_arguments, schema_problem
from agents.provider_schemas import provider_schema
from agents.rules.schemas import schema_fields
from config.core.errors import Invalid, TooLarge
from config.core.exact_json import Number
from mcp_servers.connectors.rest.documents import MAX_FILE_BYTES
from mcp_servers.connectors.rest.openapi import read_openapi
from tests.support.recording_api import OPENAPI


def schemas(reading):
    return {each.name: each.input_schema for each in reading.definitions}


def with_paths(paths, **top):
    paths = {"/ok": {"get": {}}, **paths}
    return read_openapi(json.dumps({**(top or {"openapi": "3.1.0"}), "paths": paths}).encode())


def json_body(schema):
    return {"requestBody": {"content": {"application/json": {"schema": schema}}}}


def test_what_is_not_supported_is_named_and_the_rest_imports():
    reading = read_openapi(OPENAPI)

    assert len(reading.definitions) == 6
    assert not any(map(schema_problem, schemas(reading).values()))
    scan, supplier = reading.skipped
    assert (scan.operation, "multipart" in scan.why) == ("POST /invoices/{number}/scan", True)
    assert (supplier.operation, "outside this file" in supplier.why) == ("POST /suppliers", True)
    assert ["session" in each.why for each in reading.partial] == [True]
    assert list(schemas(reading)["listInvoices"]["properties"]) == [
        "filter",
        "status",
        "ids",
        "Tenant",
    ]


def test_a_body_becomes_arguments_that_rules_can_name():
    pay = schemas(read_openapi(OPENAPI))["pay"]
    validator = argument_validator(pay)
    sound = {"payee": "Acme", "amount": Number("0.07")}

    assert {"amount", "centre.parent.code"} <= schema_fields(pay).keys()
    for more in ({"country": "NO"}, {"country": None}, {"account": "00420"}, {"account": "1200"}):
        check_arguments(validator, sound | more)
    for more in (
        {"amount": 0},
        {"amount": Number("0.071")},
        {"id": "1"},
        {"centre": {"parent": 1}},
    ):
        with pytest.raises(BadArguments):
            check_arguments(validator, sound | more)
    assert "/payments" not in str(provider_schema(pay))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    saved = OPENAPI.decode().replace("\n", "\r\n").encode(encoding)
    assert read_openapi(saved) == read_openapi(OPENAPI)


def test_a_fixed_value_is_no_argument():
    invoices = schemas(read_openapi(OPENAPI, fixed={"Tenant": "42"}))["listInvoices"]
    assert "Tenant" not in invoices["properties"]
    assert invoices["x-operation"]["parameters"][-1]["value"] == "42"
    with pytest.raises(Invalid, match="Tennant"):
        read_openapi(OPENAPI, fixed={"Tennant": "42"})


def test_a_list_or_a_choice_of_objects_is_one_argument():
    choice = {"oneOf": [{"properties": {"iban": {}}}, {"properties": {"card": {}}}]}
    found = schemas(
        with_paths({"/a": {"post": json_body({"type": "array"}), "put": json_body(choice)}})
    )
    assert [list(found[name]["properties"]) for name in ("post_a", "put_a")] == [["body"]] * 2


def test_objects_that_all_refer_to_each_other_reach_the_model_in_brief():
    fields = {f"to{n}": {"$ref": f"#/components/schemas/S{n}"} for n in range(12)}
    every = {f"S{n}": {"properties": {"code": {"type": "string"}, **fields}} for n in range(12)}
    paths = {"/a": {"post": json_body(fields["to0"])}}
    schema = schemas(with_paths(paths, openapi="3.1.0", components={"schemas": every}))["post_a"]

    offered = provider_schema(schema)

    assert len(json.dumps(offered)) < 50_000
    assert offered["properties"]["to1"]["properties"]["code"] == {"type": "string"}


def test_a_path_parameter_that_is_not_declared_is_text():
    found = schemas(with_paths({"/a/{id}": {"get": {}}}))["get_a_id"]
    assert (found["properties"], found["required"]) == ({"id": {"type": "string"}}, ["id"])


def test_a_loosely_written_type_or_limit_still_holds():
    loose = {"type": "Number ", "maximum": "99.50"}
    found = schemas(with_paths({"/a": needing("n", "query", schema=loose)}))["get_a"]
    assert found["properties"]["n"] == {"type": "number", "maximum": Number("99.50")}


def test_swagger_2():
    body = {"name": "b", "in": "body", "schema": {"$ref": "#/definitions/Payment"}}
    ids = {"name": "ids", "in": "query", "type": "array", "items": {"type": "integer"}}
    reading = with_paths(
        {"/payments": {"post": {"parameters": [body, ids]}}},
        swagger="2.0",
        definitions={"Payment": {"properties": {"amount": {"type": "number"}}}},
    )
    assert schemas(reading)["post_payments"]["x-operation"]["parameters"] == [
        {"name": "ids", "place": "query", "argument": "ids", "style": "comma"},
        {"name": "amount", "place": "body", "argument": "amount"},
    ]


def needing(name, place="header", **more):
    return {"get": {"parameters": [{"name": name, "in": place, "required": True, **more}]}}


@pytest.mark.parametrize(
    ("path", "item", "why"),
    [
        ("/a", {"head": {}}, "Only GET"),
        ("/a", {"get": {"servers": [{"url": "https://other.example"}]}}, "another address"),
        ("/a", needing("id", "path"), "has no {id}"),
        *(
            (path, {"get": {}}, "A path looks")
            for path in ("//b.example", "/%2e%2e/a", "@b", "/a?b")
        ),
        *(("/a", needing(name), "cannot set") for name in ("Host", "X_HTTP_Method_Override")),
        ("/a", needing("_method", "query"), "cannot set"),
        ("/a", needing("any", "query", schema={"type": "object"}), "An object"),
        ("/a", needing("n", "query", schema={"type": "money"}), "not a type"),
        ("/a", needing("n", "query", schema={"maximum": "10,000"}), "maximum cannot be"),
        ("/a", {"post": json_body({"$ref": "#/nothing"})}, "leads nowhere"),
        ("/a", {"$ref": "#/paths/~1a"}, "back to itself"),
        ("/a", {"post": {"parameters": "none"}}, "does not allow"),
    ],
)
def test_one_bad_operation_takes_no_other_with_it(path, item, why):
    reading = with_paths({path: item})
    assert [each.name for each in reading.definitions] == ["get_ok"]
    assert [why in each.why for each in reading.skipped] == [True]


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"", "not an OpenAPI file"),
        (b'{"openapi": "3.0.0",', "not valid JSON"),
        (b"openapi: 3.0.0\npaths: [", "not valid YAML"),
        (b"openapi: 3.0.0\npaths:\n  /a: {}\n  /a: {}", "twice"),
        pytest.param(b"[" * 100_000, "not valid YAML", id="deep"),
        (b"openapi: 4.0.0", "this is 4.0.0"),
        (b"PK\x03\x04\xff\xfe", "not text"),
    ],
)
def test_a_file_that_cannot_be_read_is_explained(data, why):
    with pytest.raises(Invalid, match=why):
        read_openapi(data)


def test_a_file_past_a_limit_is_refused():
    aliases = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    for data in (aliases.encode(), b"[" * 150 + b"]" * 150, b" " * (MAX_FILE_BYTES + 1)):
        with pytest.raises(TooLarge):
            read_openapi(data)
    with pytest.raises(TooLarge, match="2000 operations"):
        with_paths({f"/{number}": {"get": {}} for number in range(2000)})
