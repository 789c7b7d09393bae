"""One target under libFuzzer: python -m bench.fuzz.engine TARGET SECONDS DIRECTORY."""

import json
import os
import sys
import time
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gateway"], exclude=["gateway.testing"]):
    import gateway
    from bench.fuzz.checks import CHECKS

from bench.fuzz.findings import failure, shrink
from bench.fuzz.mutation import Mutator, words_in
from bench.fuzz.seeds import SEEDS

MAX_INPUT_BYTES = 12_000
STRUCTURED_PERCENT = {"framing": 15, "dialects": 90, "json": 50}
TOKENS = [
    *(
        b"\n",
        b"\r",
        b"\r\n",
        b"\n\n",
        b"data:",
        b"event:",
        b"id:",
        b": ",
        b"data: [DONE]\n\n",
        b"\xef\xbb\xbf",
    ),
    *(
        b"\xe2\x80\xa8",
        b"\xf0\x9f\x98\x80",
        b'\\"',
        b"\\\\",
        b"\\ud83d",
        b"\\ude00",
        b"\\u0061",
        b'","',
        b'":"',
    ),
    *(b"NaN", b"null", b"true", b"1e400", b"-0.0", b"1000e-9", b"18446744073709551616", b"{}", b"[]", b"},{"),
]


class Campaign:
    """Goes on after a failure, so that one run finds every kind, and ends once its CPU time is spent."""

    def __init__(self, target: str, seconds: float, directory: Path) -> None:
        self._target, self._directory = target, directory
        self._seeds = list(SEEDS[target]())
        package = Path(gateway.__file__).parent / ("schema" if target == "json" else "dialects")
        self._mutator = Mutator(self._seeds, words_in(package))
        self._inputs = 0
        self._findings: list[str] = []
        self._started = time.process_time()
        self._seconds = seconds

    def run(self) -> None:
        corpus, dictionary = self._directory / "corpus", self._directory / "tokens"
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(self._seeds):
            (corpus / f"seed-{number}").write_bytes(seed)
        dictionary.write_text(
            "".join('"\\x' + token.hex(" ").replace(" ", "\\x") + '"\n' for token in TOKENS)
        )
        flags = {
            "dict": dictionary,
            "max_len": MAX_INPUT_BYTES,
            "seed": 1,
            "timeout": 300,  # for a hang in native code, which no Python signal handler can end
            "artifact_prefix": f"{self._directory}/",
        }
        arguments = ["fuzz", str(corpus), *(f"-{name}={value}" for name, value in flags.items())]
        atheris.Setup(arguments, self._try, custom_mutator=self._mutate)
        atheris.Fuzz()

    def _mutate(self, data: bytes, max_size: int, seed: int) -> bytes:
        if seed % 100 < STRUCTURED_PERCENT[self._target]:
            return self._mutator.mutate(data, seed)[:max_size]
        options, head, body = (data.split(b"\n", 2) + [b""] * 2)[:3]
        if self._target == "json" and seed % 7 == 0:
            head = atheris.Mutate(head, len(head) + 20)
        else:
            body = atheris.Mutate(body, len(body) + 200)
        return b"\n".join([options, head, body])[:max_size]

    def _try(self, data: bytes) -> None:
        self._inputs += 1
        check = CHECKS[self._target]
        if (name := failure(check, data)) and name not in self._findings:
            self._findings.append(name)
            (self._directory / f"{name}.input").write_bytes(shrink(check, data, name))
        if (spent := time.process_time() - self._started) > self._seconds:
            summary = {"seconds": spent, "inputs": self._inputs, "findings": self._findings}
            (self._directory / "summary.json").write_text(json.dumps(summary))
            os._exit(0)  # libFuzzer's own limit counts wall time


if __name__ == "__main__":
    Campaign(sys.argv[1], float(sys.argv[2]), Path(sys.argv[3])).run()
