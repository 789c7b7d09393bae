import json

import pytest
from click.testing import CliRunner

from gateway.cli.explain import explain

SCHEMA = {"type": "object", "properties": {"path": {"pattern": "src"}}, "required": ["path"]}
TOOL = {"name": "write", "parameters": SCHEMA}


def explained(tmp_path, content):
    path = tmp_path / "input.json"
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    result = CliRunner().invoke(explain, [str(path)], catch_exceptions=False)
    return result.exit_code, [" ".join(line.split()) for line in result.output.splitlines()]


LINES = [
    "early #/type the first byte tells the type",
    "at completion #/required the key may yet arrive",
    "early #/properties each member is followed as it arrives",
    "at completion #/properties/path/pattern an unanchored pattern can never reject a prefix",
]


def test_a_schema(tmp_path):
    assert explained(tmp_path, SCHEMA) == (0, ["schema", *LINES])


def test_a_file_with_a_bom_and_crlf_reads_like_a_clean_one(tmp_path):
    saved = json.dumps(SCHEMA, indent=2).replace("\n", "\r\n").encode("utf-8-sig")
    assert explained(tmp_path, saved) == (0, ["schema", *LINES])


@pytest.mark.parametrize(
    "body",
    [
        {"messages": [], "tools": [{"type": "function", "function": TOOL}]},
        {"input": "hi", "tools": [{"type": "function", **TOOL}]},
        {"messages": [], "tools": [{"name": "write", "input_schema": SCHEMA}]},
        {
            "contents": [],
            "tools": [{"functionDeclarations": [{"name": "write", "parametersJsonSchema": SCHEMA}]}],
        },
    ],
)
def test_a_request_in_each_dialect(tmp_path, body):
    assert explained(tmp_path, body) == (0, ["tool write", *LINES])


def test_structured_output(tmp_path):
    body = {"messages": [], "response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}}}
    assert explained(tmp_path, body) == (0, ["structured output", *LINES])


def test_a_request_with_nothing_to_judge(tmp_path):
    assert explained(tmp_path, {"messages": []}) == (
        0,
        ["The request offers no tools and asks for no structured output."],
    )


def test_an_unusable_schema_fails_without_hiding_the_other_tools(tmp_path):
    tools = [{"name": "bad", "parameters": {"type": "text"}}, {"name": "bare"}, TOOL]
    status, lines = explained(tmp_path, {"functions": tools})
    assert status == 1
    assert lines[:2] == ["tool bad", "unusable: the schema is valid under no draft (see '/type')"]
    assert lines[2:] == ["tool bare", "no schema", "tool write", *LINES]


def test_names_cannot_drive_the_terminal(tmp_path):
    tool = {"name": "a\x1b[2J", "parameters": {"properties": {"\x07\ud800": {"type": "null"}}}}
    status, lines = explained(tmp_path, {"functions": [tool]})
    assert (status, len(lines)) == (0, 3)
    assert all(line.isprintable() for line in lines)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"type": ', "it is not JSON"),
        (b"\xff", "it is not JSON"),
        (b"[]", "neither a schema nor a request"),
    ],
)
def test_a_bad_file_gets_one_clear_error(tmp_path, content, message):
    status, lines = explained(tmp_path, content)
    assert status == 2
    assert message in lines[-1]
