"""A validator for coding-agent.toml. It sees the whole batch, which a rule cannot."""

import posixpath
from collections import Counter

from gateway.guard import CheckedCall


def one_write_per_file(calls: list[CheckedCall]) -> str | None:
    writes = [call.arguments for call in calls if call.name.startswith("write_") and call.arguments]
    counts = Counter(posixpath.normpath(arguments["path"]) for arguments in writes)
    twice = [path for path, count in counts.items() if count > 1]
    return f"{twice[0]} is written twice" if twice else None
