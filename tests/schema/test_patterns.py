import pytest

from gateway.schema import SchemaLimitError, TooCostlyError, compile_schema

EMAIL = r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"
LABEL = "[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
HOST = rf"^(?=.{{1,253}}\.?$){LABEL}(?:\.{LABEL})*\.?$"
BASE64 = "^$|^(?:[0-9a-zA-Z+/]{4})*(?:(?:[0-9a-zA-Z+/]{2}==)|(?:[0-9a-zA-Z+/]{3}=))?$"
DURATION = r"^P(?:(\d+W)|(?!.*W)(?=\d|T\d)(\d+Y)?(\d+M)?(\d+D)?(T(?=\d)(\d+H)?(\d+M)?(\d+([.,]\d+)?S)?)?)$"


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (EMAIL, "first.last" * 20 + "@mail.example.com", "a..b@example.com"),
        (HOST, "host-name." * 24 + "com", "host-name." * 24 + "-"),
        (BASE64, "QUJD" * 50_000, "QUJ"),
        (DURATION, "P1Y2M3DT4H5M6.5S", "P1Y2W"),
        (r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$", "0" * 40 + "12.5", "0" * 40 + "1x"),
        (r"^(?=.*[a-z])(?=.*[A-Z])(?=.*\d).{8,}$", "aB3" * 100, "ab3" * 100),
        (r"^(?!.*\b(?:DROP|DELETE|TRUNCATE)\b).*$", "select 1 " * 5000, "select 1 " * 5000 + "DROP x"),
        (r"^(?!\s*$).+", "word " * 100_000, "   "),
        (r"^((?!\.\.).)*$", "a." * 20_000, "a." * 20_000 + "."),
        (r"\bTODO\b", "word " * 20_000 + "TODO", "word " * 20_000),
        (r"^[^\x00]*$", "é" * 2_000_000, "\0"),
        (r"^[\s\S]{1,100000}$", "x" * 100_000, ""),
        (r"^[\p{L}\p{Z}\p{N}_.:/=+\-@]{1,256}$", "é" * 256, "!"),
        ("^.{1,1000}$", "é" * 1000, "é" * 1001),
        (r"^[\w-.]+$", "a-b.c", "a b"),
        ("^{[a-z]+}$", "{name}", "name"),
        (r"^\w+$", "a_1", "é"),
        ("^a$", "a", "a\n"),
        (r"(?i)^https?://\S+$", "HTTP://a", "ftp://a"),
        (r"(?s)^BEGIN.*END$", "BEGIN\n" + "line\n" * 20_000 + "END", "BEGIN\n"),
        (r"^(?is:a.)b.$", "A\nbc", "A\nb\n"),
        (r"^(?s).(?-s).((?s).).[.]$", "\na\nb.", "\na\n\n."),
        (r"^[^\\/:\*\?\"\<\>\|]+$", "notes.txt", "a<b"),
        (r"^\<\w+\>\ \«$", "<a> «", "a «"),
        (r"\A[a-z]+\Z", "abc", "abcZ"),
        ("(?is)^" + "a." * 30 + "b{1,9000}$", "A\n" * 30 + "B", "A\n" * 30),
        ("(?m)^" + r"\S " * 30, "a " * 30, "a " * 29),
        ("(?sx) ^ a . {2}  # one [letter, then any two.\n \\d + $", "a\n\n12", "a 1"),
    ],
    ids=range(28),
)
def test_patterns_of_real_tools_get_a_verdict(pattern, good, bad):
    schema = compile_schema({"pattern": pattern})
    assert (schema.is_valid(good), schema.is_valid(bad)) == (True, False)


@pytest.mark.parametrize("pattern", ["(?x)#[\n\\p{L}{3000}]", r"(?x)\p{L} {3000}"])
def test_layout_cannot_hide_the_size_of_a_pattern(pattern):
    with pytest.raises(SchemaLimitError):
        compile_schema({"pattern": pattern})


def test_nested_repeats_take_linear_time():
    assert not compile_schema({"pattern": "^(a+)+$"}).is_valid("a" * 100_000 + "b")


@pytest.mark.parametrize(
    ("pattern", "text"),
    [(r"^(a+)+\1$", "a" * 50 + "b"), ("(?=.*x)a", "a" * 100_000), ("[ab]*a[ab]{200}c", "ab" * 100_000)],
    ids=range(3),
)
def test_a_match_that_could_stall_is_not_made(pattern, text):
    with pytest.raises(TooCostlyError):
        compile_schema({"not": {"pattern": pattern}}).is_valid(text)
