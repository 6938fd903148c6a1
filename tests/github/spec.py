"""GitHub's own description of its API, as `npm install` brings it."""

import json
import re
from functools import cache
from pathlib import Path

from jsonschema import Draft4Validator, ValidationError, validators

PACKAGES = Path(__file__).parents[2] / "node_modules/@octokit"
FILE = PACKAGES / "openapi/generated/api.github.com.json"
MISSING = "GitHub's API description is not installed: run `npm install --no-package-lock`"


@cache
def _spec():
    return json.loads(FILE.read_bytes())


def _resolve(node):
    while "$ref" in node:
        _, *keys = node["$ref"].split("/")
        node = _spec()
        for key in keys:
            node = node[key]
    return node


def _ref(validator, ref, instance, _):
    yield from validator.descend(instance, _resolve({"$ref": ref}))


def _nullable(keyword):
    def check(validator, value, instance, schema):
        if not (instance is None and schema.get("nullable")):
            yield from Draft4Validator.VALIDATORS[keyword](validator, value, instance, schema)

    return check


def _known_properties(validator, properties, instance, schema):
    """GitHub ignores a misspelt field, which is no reason for a test to."""
    yield from Draft4Validator.VALIDATORS["properties"](validator, properties, instance, schema)
    if isinstance(instance, dict) and not schema.get("additionalProperties"):
        yield from (ValidationError(f"unknown field {k}") for k in instance if k not in properties)


_Base = validators.extend(
    Draft4Validator, {"$ref": _ref, "type": _nullable("type"), "enum": _nullable("enum")}
)
_Request = validators.extend(_Base, {"properties": _known_properties})
# The server's replies hold only the fields that matter here, but those are as described.
_Reply = validators.extend(
    _Base, {"required": lambda *_: (), "oneOf": Draft4Validator.VALIDATORS["anyOf"]}
)


def _operation(method, template):
    return _spec()["paths"].get(template, {}).get(method.lower())


def request_faults(method, template, query, body):
    operation = _operation(method, template)
    if operation is None:
        return ["no such operation"]
    parameters = [_resolve(p) for p in operation.get("parameters", [])]
    schemas = {p["name"]: p["schema"] for p in parameters if p["in"] == "query"}
    faults = [f"unknown parameter {name}" for name in query if name not in schemas]
    for name in query.keys() & schemas.keys():
        integer = schemas[name].get("type") == "integer" and re.fullmatch(r"\d+", query[name])
        value = int(query[name]) if integer else query[name]
        faults += [error.message for error in _Request(schemas[name]).iter_errors(value)]
    if "requestBody" in operation:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        faults += [error.message for error in _Request(schema).iter_errors(body)]
    return faults


def reply_faults(method, template, status, body):
    reply = _operation(method, template)["responses"].get(str(status))
    if reply is None:
        return [f"no reply {status} is described"]
    content = _resolve(reply).get("content", {}).get("application/json")
    sample = body[:2] if isinstance(body, list) else body
    return [e.message for e in _Reply(content["schema"]).iter_errors(sample)] if content else []
