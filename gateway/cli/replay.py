"""`callgate replay`."""

import json
import sys
from collections import Counter
from pathlib import Path

import click

from gateway import recording
from gateway.cli.options import config_option
from gateway.guard import Verdict
from gateway.recording import RecordingError
from gateway.settings import Settings, load_settings
from gateway.wire.documents import Json
from gateway.wire.faults import Reason, printable

_UNMET, _DAMAGED = 1, 2


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(path_type=Path))
@config_option
@click.option("--expect", type=click.Choice(["allowed", "refused"]), help="Fail on any other verdict.")
@click.option(
    "--reason",
    type=click.Choice([reason.value for reason in Reason]),
    metavar="REASON",
    help="Fail unless each is refused for this reason.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def replay(
    paths: tuple[Path, ...], config: Path | None, expect: str | None, reason: str | None, as_json: bool
) -> None:
    """Judge recordings again, offline, and show the recorded verdict beside the present one.

    A PATH is a recording or a folder of them. --config tries a new policy on old traffic. No validator,
    hook or tool runs, so "allowed" means only that the wire checks and the rules pass.

    The exit status is 1 if --expect or --reason is not met, and 2 if a recording is damaged.
    """
    if reason and expect == Verdict.ALLOWED:
        raise click.UsageError("--reason asks for a refusal, and --expect allowed for none")
    settings = load_settings(config, need_keys=False)
    errors: list[str] = []
    reports = _reports(_folders(paths, errors), settings, errors)
    unmet = _unmet(reports, Verdict.REFUSED if reason else expect, reason)
    if as_json:
        click.echo(json.dumps({"recordings": reports, "errors": errors, "unmet": unmet}))
    elif reports:
        click.echo("\n".join([*map(_described, reports), _totals(reports)]))
    for sentence in (*errors, *filter(None, [unmet])):
        click.echo(f"callgate: {sentence}", err=True)
    sys.exit(_DAMAGED if errors else _UNMET if unmet else 0)


def _folders(paths: tuple[Path, ...], errors: list[str]) -> list[Path]:
    folders: list[Path] = []
    for path in paths:
        try:
            found = recording.find_recordings(path)
        except RecordingError as error:
            errors.append(str(error))
            continue
        if not found:
            errors.append(f"there are no recordings in {path}")
        folders += found
    return folders


def _reports(folders: list[Path], settings: Settings, errors: list[str]) -> list[Json]:
    reports = []
    is_hidden = len(folders) < 2 or not sys.stderr.isatty()
    with click.progressbar(
        folders, label="Replaying", show_pos=True, file=sys.stderr, hidden=is_hidden
    ) as bar:
        for folder in bar:
            try:
                loaded = recording.load(folder)
            except RecordingError as error:
                errors.append(str(error))
                continue
            upstream = settings.upstreams.get(loaded.decision["upstream"])
            reports.append(
                recording.replay(loaded, upstream.policy if upstream else settings.policy).as_json()
            )
    return reports


def _unmet(reports: list[Json], verdict: str | None, reason: str | None) -> str | None:
    """Exchanges with nothing to judge are passed over, but cannot meet an expectation by themselves."""
    if verdict is None:
        return None
    wanted = f"expected {verdict}" + (f" as {reason}" if reason else "")
    judged = [report for report in reports if report["present"]["verdict"] != Verdict.RELAYED]
    others = [
        report["path"]
        for report in judged
        if report["present"]["verdict"] != verdict or reason not in (None, report["present"]["reason"])
    ]
    if others:
        return f"{wanted}, which fails for {len(others)} of {len(judged)}, first for {others[0]}"
    return None if judged else f"{wanted}, and no recording has a response to judge"


def _described(report: Json) -> str:
    recorded, present = report["recorded"], report["present"]
    lines = [f"{report['path']}: recorded {_verdict(recorded)}, now {_verdict(present)}"]
    if "message" in present:
        lines.append("  " + present["message"].removeprefix(f"callgate: {present['reason']}: "))
    lines += [f"  warning: {warning}" for warning in present["warnings"]]
    return "\n".join(lines)


def _verdict(decision: Json) -> str:
    return printable(decision["verdict"] + (f" ({decision['reason']})" if decision["reason"] else ""))


def _totals(reports: list[Json]) -> str:
    verdicts = Counter(report["present"]["verdict"] for report in reports)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
    return f"{counts}; {sum(report['changed'] for report in reports)} changed"
