"""Documents and schemas for `json_speed`: typical ones, and the heaviest that the limits allow."""

import json


def closed(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


STRING = {"type": "string"}
ROW = closed(id={"type": "integer", "minimum": 0}, name=STRING, score={"type": "number"})
ROWS_SCHEMA = closed(rows={"type": "array", "items": ROW})
FILE_SCHEMA = closed(path=STRING, content=STRING)
SMALL_SCHEMA = closed(city=STRING, unit={"enum": ["celsius", "fahrenheit"]})
SMALL_CALL = '{"city": "Paris", "unit": "celsius"}'
ANY_JSON = {
    "anyOf": [
        {"type": ["string", "number", "boolean", "null"]},
        {"type": "array", "items": {"$ref": "#"}},
        {"type": "object", "additionalProperties": {"$ref": "#"}},
    ]
}


def rows_document(count):
    return json.dumps({"rows": [{"id": n, "name": f"row {n}", "score": n / 4} for n in range(count)]})


def file_document(size, line="    total = add(total, price)  # running sum\n", **options):
    content = line * (size // (len(json.dumps(line, **options).encode()) - 2))
    return json.dumps({"path": "src/app.py", "content": content}, **options)


def bulk_cases():
    yield "90 small objects", rows_document(90), ROWS_SCHEMA
    yield "20,000 small objects", rows_document(20_000), ROWS_SCHEMA
    yield "the same, recursive schema", rows_document(2000), ANY_JSON
    yield "the same, indented", json.dumps(json.loads(rows_document(2000)), indent=2), ROWS_SCHEMA
    yield "20,000 integers", json.dumps([*range(20_000)]), {"items": {"type": "integer"}}
    wide = json.dumps({f"key {n}": f"value {n}" for n in range(5000)})
    yield "an object of 5,000 members", wide, {"additionalProperties": STRING}
    yield "a 14 KB file", file_document(14_000), FILE_SCHEMA
    yield "a 1 MB file", file_document(1_000_000), FILE_SCHEMA
    yield "1 MB, escape-heavy", file_document(1_000_000, '"a\\b"\t\n'), FILE_SCHEMA
    yield "1 MB, non-ASCII", file_document(1_000_000, "héllo 世界 😀\n", ensure_ascii=False), FILE_SCHEMA
    yield "1 MB, non-ASCII escaped", file_document(1_000_000, "héllo 世界 😀\n"), FILE_SCHEMA


def _chain(length, link, last=STRING):
    steps = {f"s{n}": link({"$ref": f"#/$defs/s{n + 1}"}) for n in range(length)}
    return {"$ref": "#/$defs/s0", "$defs": {**steps, f"s{length}": last}}


def _heavy_schemas():
    yield "19,000 properties", {"properties": {f"p{n}": STRING for n in range(19_000)}}, '{"p1": 1}'
    yield "6,000 properties", {"properties": {f"p{n}": STRING for n in range(6000)}}, '{"p1": "a"}'
    yield "49,000 unused subschemas", {"$defs": {f"p{n}": STRING for n in range(49_000)}}, "1"
    yield "99,000 empty subschemas", {"$defs": {f"p{n}": {} for n in range(99_000)}}, "1"
    yield "an invalid schema of 100 KB", {"anyOf": [{"type": 1}] * 8000}, "1"
    yield (
        "an enum of 90,000 strings",
        {"items": {"enum": [f"v{n}" for n in range(90_000)]}},
        '["v9","v89999"]',
    )
    huge = [2**80 + n for n in range(50_000)]
    yield (
        "an enum of 50,000 huge integers",
        {"$schema": "http://json-schema.org/draft-04/schema", "enum": huge},
        "1",
    )
    yield "a chain of 9,000 references", _chain(9000, lambda ref: ref), '"a"'
    yield "anyOf fan-out of 2^200", _chain(200, lambda ref: {"anyOf": [ref, ref]}), "1"
    yield (
        "allOf fan-out of 2^10",
        {"items": {"$ref": "#/$defs/s0"}, "$defs": _chain(10, lambda ref: {"allOf": [ref, ref]})["$defs"]},
        json.dumps([""] * 300),
    )
    unevaluated = _chain(
        18, lambda ref: {"anyOf": [ref], "unevaluatedProperties": False}, {"properties": {"a": {}}}
    )
    yield "18 nested unevaluatedProperties", unevaluated, '{"a": 1}'
    yield "a reference loop", {"anyOf": [{"$ref": "#"}, {"not": {"$ref": "#"}}]}, "1"
    union = {"items": {"anyOf": [closed(tag={"const": f"t{n}"}) for n in range(500)]}}
    yield "a union of 500, 300 times", union, json.dumps([{"tag": "t499"}] * 300)


def _heavy_patterns(rng):
    def letters(count):
        return json.dumps("".join(rng.choices("ab", k=count)))

    many = {"allOf": [{"pattern": f"^a.*{n}?"} for n in range(1200)]}
    yield "1,200 patterns", many, '"a"'
    yield "100 patterns", {"allOf": many["allOf"][:100]}, '"a"'
    yield "a pattern of 96,000 states", {"pattern": r"(?i)x\p{L}{228}"}, json.dumps("x" + "é" * 230)
    yield "case-folding all of Unicode 17 times", {"pattern": "(?i)" + "[\x01-\U0010ffff]" * 17}, '"a"'
    yield "450 lookaheads", {"pattern": "(?=a.)" * 450}, '"aa"'
    yield "a pattern of 2,000 words", {"pattern": "|".join(f"w{n}\\d" for n in range(2000))}, letters(200)
    yield "a pattern that defeats the engine's cache", {"pattern": "[ab]*a[ab]{200}c"}, letters(24_000)
    yield "a shorter one, on more text", {"pattern": "[ab]*a[ab]{20}c"}, letters(180_000)
    yield "the same, anchored", {"pattern": "^[ab]*a[ab]{20}c"}, letters(180_000)
    yield (
        "a small pattern on 30 MB",
        {"pattern": "[ab]*a[ab]{6}c"},
        letters(30_000)[:-1] + letters(30_000)[1:-1] * 999 + '"',
    )
    emoji = json.dumps("".join(rng.choices("😀é", k=60_000)))
    yield "the same, non-ASCII", {"pattern": "^.*😀.{20}c"}, emoji
    yield "quadratic backtracking", {"pattern": r"^(?=a)(?:a\B)*(?:a\B)*c"}, json.dumps("a" * 850)
    yield "exponential backtracking", {"pattern": r"^(?=a)(a+)+\1$"}, json.dumps("a" * 50 + "b")
    yield "quadratic lookahead", {"pattern": "(?=.*x)a"}, json.dumps("a" * 100_000)
    yield "lookahead in a loop", {"pattern": "^(?:(?=.*x).)*$"}, json.dumps("a" * 5000 + "x")


def _heavy_documents():
    unique = {"uniqueItems": True}
    yield "uniqueItems, 200,000 integers", unique, json.dumps([2**63 + n for n in range(200_000)])
    yield "uniqueItems, 180 huge integers", unique, json.dumps([2**80 + n for n in range(180)])
    yield "integers of 4,300 digits", {"items": {"multipleOf": 3}}, "[" + ",".join(["9" * 4300] * 200) + "]"
    yield (
        "integers of 500 digits",
        {"items": {"type": "integer", "minimum": 0.5}},
        "[" + ",".join(["9" * 500] * 800) + "]",
    )
    yield "a bound of 4,000 digits", {"items": {"maximum": 10**4000}}, json.dumps([0.5] * 100)
    yield "a bound of 1e308", {"items": {"maximum": 1e308}}, json.dumps([0.5] * 1200)
    yield "fractions", {"items": {"multipleOf": 1e-300}}, json.dumps([0.7] * 8000)
    yield (
        "huge exponents",
        {"items": {"multipleOf": 0.5}},
        "[" + ",".join(["1e99999999", "1e9999"] * 500) + "]",
    )
    yield (
        "1,024 levels, invalid at the bottom",
        {"items": {"$ref": "#"}, "type": "array", "not": {"const": 0}},
        "[" * 1024 + "1" + "]" * 1024,
    )
    yield (
        "1,000 levels, then 50,000 faults",
        {"items": {"$ref": "#"}, "type": "array"},
        "[" * 1000 + "1," * 50_000 + "1" + "]" * 1000,
    )
    pair = {"properties": {"a": {"$ref": "#"}}}
    yield "recursive fan-out of 2^12", {"allOf": [pair, {**pair}]}, '{"a":' * 12 + "1" + "}" * 12
    yield "recursive fan-out of 2^1000", {"allOf": [pair, {**pair}]}, '{"a":' * 1000 + "1" + "}" * 1000
    ring = {
        f"s{n}": {"properties": {k: {"$ref": f"#/$defs/s{(n + 1) % 90}"} for k in "ab"}} for n in range(90)
    }
    yield "a ring of 90 definitions", {"$ref": "#/$defs/s0", "$defs": ring}, '{"a": {"b": {}}}'
    yield "1,000,000 arrays", {"items": {"type": "array"}}, "[" + ",".join(["[]"] * 999_999) + "]"
    yield (
        "1,000,000 members",
        {"type": "object"},
        "{" + ",".join(f'"{n}":"{n}"' for n in range(999_999)) + "}",
    )
    yield "a 60 MB non-ASCII string", {"maxLength": 10**9}, '"' + "é" * 30_000_000 + '"'


def heavy_cases(rng):
    yield from _heavy_schemas()
    yield from _heavy_patterns(rng)
    yield from _heavy_documents()
