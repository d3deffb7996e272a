"""Whatever a release's OpenAPI document promised, today's still promises. It may promise more."""

import json
from pathlib import Path

import pytest

RELEASED = sorted(Path(__file__).parent.glob("*.openapi.json"))
CURRENT = Path(__file__).parents[2] / "docs/openapi.json"  # test_manual.py checks that it is the served one

# 0.1.0 had two models each named Report, Definition and Verdict, and here its document shows the wrong one.
MISDESCRIBED = [
    ("post", "/api/v1/evaluations", "201", "application/json"),
    ("get", "/api/v1/audit/export", "200", "application/json", "definitions"),
    ("get", "/api/v1/proposals/{proposal_id}/test-questions", "200", "application/json", "mended"),
    ("get", "/api/v1/proposals/{proposal_id}/test-questions", "200", "application/json", "broken"),
]


def was_misdescribed(statement):
    return any(statement[: len(place)] == place != statement for place in MISDESCRIBED)


class Contract:
    """A document as flat statements, such as that `status` in the reply to `POST context` can be "ok"."""

    def __init__(self, document):
        self.schemas = document["components"]["schemas"]
        self.promises, self.demands = set(), set()
        for path, operations in document["paths"].items():
            for method, operation in operations.items():
                self._read_operation((method, path), operation)

    def broken_by(self, later):
        lost = {each for each in self.promises - later.promises if not was_misdescribed(each)}
        demanded = {each for each in later.demands - self.demands if self._took_fields(each[:-1])}
        return sorted(map(str, lost | demanded))

    def _took_fields(self, place):
        """Where only text was taken, an object is a new choice, and what it requires binds no old caller."""
        is_text, is_object = ((*place, "type", each) in self.promises for each in ("string", "object"))
        return place in self.promises and (is_object or not is_text)

    def _read_operation(self, route, operation):
        self.promises |= {route, (*route, "id", operation["operationId"])}
        for parameter in operation.get("parameters", []):
            place = (*route, f"{parameter['in']} {parameter['name']}")
            self._read_schema(place, parameter["schema"], self.demands)
            if parameter.get("required"):
                self.demands.add(place)
        body = operation.get("requestBody", {})
        if body.get("required"):
            self.demands.add((*route, "body"))
        for media_type, content in body.get("content", {}).items():
            self._read_schema((*route, "body", media_type), content["schema"], self.demands)
        for status, reply in operation["responses"].items():
            self.promises.add((*route, status))
            for media_type, content in reply.get("content", {}).items():
                self._read_schema((*route, status, media_type), content.get("schema", {}), None)

    def _read_schema(self, place, schema, demands, within=()):
        """A required field is a demand in a request, and a promise in a reply."""
        if reference := schema.get("$ref"):
            if reference not in within:
                self._read_schema(
                    place, self.schemas[reference.split("/")[-1]], demands, (*within, reference)
                )
            return
        properties = schema.get("properties", {})
        if kind := properties.get("kind", {}).get("const"):  # tells the members of a union apart
            place = (*place, kind)
        self.promises.add(place)
        self.promises |= {
            (*place, word, schema[word]) for word in ("type", "format", "const") if word in schema
        }
        self.promises |= {(*place, "enum", value) for value in schema.get("enum", [])}
        for name in schema.get("required", []):
            if demands is None:
                self.promises.add((*place, name, "always"))
            else:
                demands.add((*place, name))
        parts = [((*place, name), part) for name, part in properties.items()]
        parts += [((*place, word), schema.get(word)) for word in ("items", "additionalProperties")]
        parts += [(place, part) for word in ("anyOf", "oneOf", "allOf") for part in schema.get(word, [])]
        for inner_place, part in parts:
            if isinstance(part, dict):
                self._read_schema(inner_place, part, demands, within)


def test_there_is_a_released_document():
    assert RELEASED


@pytest.mark.parametrize("released", RELEASED, ids=lambda path: path.name)
def test_no_promise_of_a_release_is_broken(released):
    then, now = (Contract(json.loads(path.read_text())) for path in (released, CURRENT))
    assert then.broken_by(now) == []


@pytest.mark.parametrize(
    "change",
    [
        lambda paths, schemas: paths.pop("/api/v1/status"),
        lambda paths, schemas: paths["/api/v1/status"]["get"].update(operationId="status"),
        lambda paths, schemas: paths["/api/v1/memories"]["post"]["responses"].pop("201"),
        lambda paths, schemas: schemas["StatusOut"]["properties"].pop("pending_jobs"),
        lambda paths, schemas: schemas["StatusOut"]["properties"]["pending_jobs"].update(type="string"),
        lambda paths, schemas: schemas["ContextRequest"]["required"].append("sources"),
    ],
    ids=["route", "operation id", "status", "field", "type", "newly required"],
)
def test_a_break_is_noticed(change):
    document = json.loads(RELEASED[0].read_text())
    then = Contract(document)
    change(document["paths"], document["components"]["schemas"])
    assert then.broken_by(Contract(document))
