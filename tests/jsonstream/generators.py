"""Seeded generators of schemas, and of documents small enough in vocabulary to satisfy them now and then."""

import json

KEYS = ["a", "b", "ab", "é", "a/~", ""]
STRINGS = ["", "a", "ab", "abc", "b1", "12", "é", "a\n", "😀", "a😀b", '"\\', " "]
NUMBERS = [0, 1, 2, 3, -1, 10, 12, 100, 0.5, 1.0, -2.5, 1.25, 2**70]
PATTERNS = ["^a", "^a+b?$", "^[0-9]{2}$", "b", "^(ab|é)*$", r"^\W", r"^\w*$", "^(?!b)", "^.$", r"^\S+\s?$"]
TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"]


def value(rng, depth=3):
    kind = rng.randrange(7 if depth else 3)
    if kind < 3:
        return rng.choice([STRINGS, NUMBERS, [True, False, None]][kind])
    if kind < 5:
        return [value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return {key: value(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(4))}


def spell(rng, item, *, exponents=True):
    """One of the many texts of a value."""
    gap = rng.choice(["", "", " ", "\n  ", " " * 30])
    if isinstance(item, list):
        return f"[{gap}{','.join(spell(rng, part, exponents=exponents) for part in item)}]"
    if isinstance(item, dict):
        members = (
            f"{spell(rng, key)}:{gap}{spell(rng, part, exponents=exponents)}" for key, part in item.items()
        )
        return f"{{{','.join(members)}{gap}}}"
    if type(item) is int and item and rng.random() < 0.3:
        return rng.choice([f"{item}.0", f"{item}000e-3", f"{item}E+0"] if exponents else [f"{item}.00"]) + gap
    return json.dumps(item, ensure_ascii=rng.random() < 0.5)


def schema(rng):
    return {
        **_subschema(rng, 3, False, rng.randint(1, 3)),
        "$defs": {"shared": _subschema(rng, 1, False, 1, refs=False)},
    }


def _subschema(rng, depth, descended, count, refs=True):
    def here():
        return _child(rng, depth, descended, refs)

    def below():
        return _child(rng, depth, True, refs)

    def size():
        return rng.randrange(4)

    makers = {
        "type": lambda: rng.sample(TYPES, rng.randint(1, 5)),
        "enum": lambda: [value(rng, 1) for _ in range(6)],
        "const": lambda: value(rng, 1),
        "pattern": lambda: rng.choice(PATTERNS),
        "required": lambda: rng.sample(KEYS, 1),
        "dependentRequired": lambda: {"a": ["b"]},
        "multipleOf": lambda: rng.choice([2, 0.5]),
        "uniqueItems": lambda: True,
        **{end + what: size for end in ("min", "max") for what in ("Length", "Items", "Properties")},
        **dict.fromkeys(
            ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], lambda: rng.choice(NUMBERS)
        ),
    }
    applicators = {
        "properties": lambda: {key: below() for key in rng.sample(KEYS, 3)},
        "patternProperties": lambda: {rng.choice(PATTERNS): below()},
        "prefixItems": lambda: [below(), below()],
        "dependentSchemas": lambda: {"a": here()},
        **dict.fromkeys(["items", "additionalProperties", "propertyNames", "contains"], below),
        **dict.fromkeys(["unevaluatedItems", "unevaluatedProperties"], below),
        **dict.fromkeys(["allOf", "anyOf", "oneOf"], lambda: [here() for _ in range(rng.randint(1, 3))]),
        **dict.fromkeys(["not", "if"], here),
    }
    if refs:
        applicators["$ref"] = lambda: rng.choice(["#", "#/$defs/shared"][not descended :])
    made = {}
    for _ in range(count):
        table = applicators if depth and rng.random() < 0.7 else makers
        keyword = rng.choice(list(table))
        made[keyword] = table[keyword]()
    if "if" in made:
        made |= {"then": here(), "else": here()}
    return made


def _child(rng, depth, descended, refs):
    if rng.random() < 0.12:
        return rng.random() < 0.5
    if refs and descended and rng.random() < 0.1:
        return {"$ref": "#"}
    return _subschema(rng, depth - 1, descended, rng.randint(1, 2), refs)


def damage(rng, data):
    at = rng.randrange(len(data) + 1)
    junk = rng.choice(
        [b"", b"", b",", b'"', b"\\", b"]", b"}", b"\xff", b"\xc3", b"\n", b"e", b"-", b"\\ud83d", b'"a":1,']
    )
    return data[:at] + junk + (b"" if rng.random() < 0.2 else data[at + rng.randrange(2) :])


def pattern(rng, depth=2):
    atoms = [
        "a",
        "b",
        "é",
        "😀",
        ".",
        r"\d",
        r"\w",
        r"\W",
        r"\s",
        r"\S",
        "[a-c]",
        "[^a]",
        r"[^\W1]",
        r"\n",
        "$",
        "^",
        r"[\s-]",
    ]
    terms = []
    for _ in range(rng.randint(1, 3)):
        group = depth and rng.random() < 0.3
        atom = (
            f"(?:{pattern(rng, depth - 1)}|{rng.choice(['', pattern(rng, 0)])})"
            if group
            else rng.choice(atoms)
        )
        terms.append(
            atom + rng.choice(["", "", "*", "+", "?", "{2}", "{1,3}", "{2,}", "*?"]) * (atom not in "^$")
        )
    return "".join(terms)
