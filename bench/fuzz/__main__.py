"""Fuzz each target in turn, and print a table of the runs."""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from bench.fuzz.checks import CHECKS


def fuzz(target: str, seconds: float, directory: Path) -> bool:
    directory.mkdir(parents=True, exist_ok=True)
    log = directory / "log"
    with log.open("w") as output:
        command = [sys.executable, "-m", "bench.fuzz.engine", target, str(seconds), str(directory)]
        if subprocess.run(command, stdout=output, stderr=output).returncode:
            print(f"| {target} | | | | the fuzzer died: see {log} |")
            return False
    summary = json.loads((directory / "summary.json").read_text())
    edges = re.findall(r" cov: (\d+)", log.read_text(errors="replace")) or ["0"]
    findings = ", ".join(f"{directory / name}.input" for name in summary["findings"]) or "none"
    cells = [target, f"{summary['seconds']:.0f}", f"{summary['inputs']:,}", f"{int(edges[-1]):,}", findings]
    print(f"| {' | '.join(cells)} |", flush=True)
    return not summary["findings"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"{', '.join(CHECKS)} (default: all)")
    parser.add_argument("--seconds", type=float, default=600, help="CPU time for each target (default: 600)")
    parser.add_argument(
        "--directory", type=Path, default=Path("bench/.cache/fuzz"), help="for corpora, logs and findings"
    )
    options = parser.parse_args()
    if unknown := set(options.targets) - set(CHECKS):
        parser.error(f"unknown target {min(unknown)!r}: choose from {', '.join(CHECKS)}")
    print("| Target | CPU seconds | Inputs | Edges covered | Findings |\n|---|--:|--:|--:|---|", flush=True)
    clean = [fuzz(each, options.seconds, options.directory / each) for each in options.targets or CHECKS]
    sys.exit(not all(clean))


main()
