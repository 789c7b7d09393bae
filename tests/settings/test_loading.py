from dataclasses import fields

import pytest

from gateway.guard import Policy
from gateway.settings import Limits, Record, Replay, SettingsError, load_settings
from gateway.settings.checking import definition

URL = "http://127.0.0.1:1/v1"


@pytest.fixture
def load(tmp_path):
    def load(text="", flags=None, **environment):
        (tmp_path / "callgate.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(tmp_path / "callgate.toml", flags, environment=environment)

    return load


def test_the_defaults_are_safe(load):
    settings = load()
    assert (settings.host, settings.port, settings.record.directory) == ("127.0.0.1", 8642, None)
    assert (settings.policy.mode, settings.policy.retries, settings.policy.warn) == (
        "enforce",
        0,
        frozenset(),
    )
    assert {"openai", "anthropic", "gemini", "openrouter", "ollama"} <= set(settings.upstreams)


def test_flags_override_variables_which_override_the_file(load):
    text = "port = 1\n[guard]\nmax_calls = 1\nmax_depth = 1"
    settings = load(
        text, {"port": 3, "host": None}, CALLGATE_PORT="2", CALLGATE_GUARD__MAX_CALLS="2", CALLGATE_HOST=""
    )
    assert (settings.port, settings.policy.max_calls, settings.policy.max_depth) == (3, 2, 1)


def test_everything_can_come_from_the_environment(load):
    settings = load(
        CALLGATE_UPSTREAM=URL,
        CALLGATE_TOKEN="123",
        CALLGATE_INSPECTOR="False",
        CALLGATE_GUARD__WARN="schema_invalid, runaway",
        CALLGATE_RULES='[{"tool": "rm", "deny": true}]',
        CALLGATE_UPSTREAMS__LOCAL__URL=URL,
        CALLGATE_UPSTREAMS__LOCAL__API_KEY_ENV="CALLGATE_LOCAL_KEY",
        CALLGATE_UPSTREAMS__LOCAL__GUARD__RETRIES="2",
        CALLGATE_LOCAL_KEY="SECRET",
    )
    local = settings.upstreams["local"]
    assert (set(settings.upstreams), settings.token, settings.inspector) == (
        {"local", "default"},
        "123",
        False,
    )
    assert (local.api_key, local.policy.retries, local.policy.rules[0].name) == ("SECRET", 2, "rm")
    assert local.policy.warn == {"schema_invalid", "runaway"}
    assert "SECRET" not in repr(settings)


def test_an_upstreams_rules_replace_the_others(load):
    upstreams = load('rules = [{ tool = "rm", deny = true }]\nupstreams.ollama.rules = []').upstreams
    assert (len(upstreams["openai"].policy.rules), upstreams["ollama"].policy.rules) == (1, ())


def test_a_rule_may_have_notes_and_definitions(load):
    schema = '{ description = "Why.", "$ref" = "#/$defs/a", "$defs".a = { title = "A", required = ["b"] } }'
    (rule,) = load(f'[[rules]]\ntool = "a"\nschema = {schema}').policy.rules
    assert (rule.schema.is_valid({"b": 1}), rule.schema.is_valid({})) == (True, False)


def test_a_file_as_windows_saves_it_reads_like_a_clean_one(load):
    assert load(b"\xef\xbb\xbf# caf\xc3\xa9\r\nport = 1\r\n").port == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("prot = 1", "there is no setting prot; the nearest is port"),
        ("[guard]\nretrys = 1", "there is no setting guard.retrys; the nearest is guard.retries"),
        ('[upstreams.a]\nmode = "observe"', "the nearest is upstreams.a.guard.mode"),
        ('port = "80"', "port must be a whole number"),
        ("port = 70000", "port must be smaller than or equal to 65535"),
        ("guard.max_calls = 2.0", "guard.max_calls must be a whole number"),
        ("guard.heartbeat_seconds = nan", "guard.heartbeat_seconds must be"),
        ('guard.mode = "observ"', 'guard.mode must be "enforce" or "observe"'),
        ('guard.warn = ["schema_invalide"]', "the nearest is schema_invalid"),
        ('guard.warn = ["malformed_stream"]', "cannot list malformed_stream"),
        ("port = ", "is not valid TOML: Invalid value"),
        ("port = 1".encode("utf-16"), "is not UTF-8 text"),
        ("[[rules]]\ndeny = true", "rules.0 needs tool"),
        ('[[rules]]\ntool = "a"', "needs either deny = true or a schema"),
        ('[[rules]]\ntool = "a"\nschema = { type = "objet" }', "the schema of rules.0 ('a') cannot be used"),
        ('[[rules]]\ntool = "a"\nschema.path.type = "string"', "has '/path', which checks nothing"),
        ('[[rules]]\ntool = "a"\nschema.items.patern = "^src/"', "has '/items/patern', which checks"),
        ('[[rules]]\ntool = "a"\nschema.items.format = "uri"', "has '/items/format', which checks"),
        ('[[rules]]\ntool = "a"\n[rules.schema]\ntype = "object"\ndeny = true', "has '/deny', which"),
        (
            '[[rules]]\ntool = "a"\nschema = { const = 2027-01-01 }',
            "rules.0.schema.const must be in quotes",
        ),
        ('upstream = "localhost:8000"', "upstream must be a URL that begins with http:// or https://"),
        ('upstream = "http://me:SECRET@localhost"', "must not hold a password"),
        ('upstream = "http://localhost:8642/v1"', "is the gateway's own address"),
        (f'upstream = "{URL}/chat/completions"', "must be a base URL"),
        ('[rules]\ntool = "a"', "written as [[rules]]"),
        ("[upstreams.mine]", "upstreams.mine.url must be a URL"),
        (f'upstreams._callgate.url = "{URL}"', "may hold only letters"),
        ('upstreams.openai.api_key_env = "MY_KEY"', "names MY_KEY, which is not set"),
        ('upstreams.openai.api_key_env = "sk-SECRET"', "names a variable, which is not set"),
        ('upstreams.openai.headers.k = "SECRET\\n"', "characters that no header can"),
        ('host = "0.0.0.0"\nupstreams.openai.headers.k = "SECRET"', "set CALLGATE_TOKEN"),
    ],
)
def test_a_bad_file_gets_one_sentence(load, text, words):
    with pytest.raises(SettingsError) as raised:
        load(text)
    assert words in str(raised.value)
    assert "SECRET" not in str(raised.value) and "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("CALLGATE_GUARD_MODE", "the nearest is guard.mode"),
        ("CALLGATE_PORT", "port must be a whole number"),
        ("CALLGATE_PORT__X", "port is not a table"),
        ("CALLGATE_RULES__0__TOOL", "rules must be a list"),
    ],
)
def test_a_bad_variable_is_named(load, name, words):
    with pytest.raises(SettingsError, match=f"{name}, .*{words}"):
        load(**{name: "x"})


@pytest.mark.parametrize(
    ("table", "model"), [("guard", Policy), ("limits", Limits), ("record", Record), ("replay", Replay)]
)
def test_the_schema_and_the_model_agree(table, model):
    assert set(definition([table])["properties"]) == {each.name for each in fields(model)} - {"rules"}
