"""`callgate serve`."""

from pathlib import Path
from typing import Any

import click

from gateway.cli.options import as_flags, gateway_options, refuse_idle_options
from gateway.server import Gateway, run_until_signalled
from gateway.settings import load_settings


@click.command()
@gateway_options
def serve(config: Path | None, **options: Any) -> None:
    """Run the gateway, on port 8642 by default, and print the base URLs to give your SDK.

    Other settings come from the --config file or from variables. Flags override variables, which
    override the file. --record keeps only refused responses by default.

    \b
      callgate serve --upstream http://127.0.0.1:8000/v1
      CALLGATE_GUARD__MODE=observe callgate serve   # only report
      CALLGATE_GUARD__RETRIES=2 callgate serve      # have the model try again
    """
    settings = load_settings(config, as_flags(options))
    refuse_idle_options(options, settings)
    run_until_signalled(settings, _announce)


def _announce(gateway: Gateway) -> None:
    settings, urls = gateway.settings, gateway.base_urls
    lines = [f"callgate is listening on {gateway.url}. Set your SDK's base URL to:", ""]
    width = max(map(len, urls.values()), default=0)
    for name, url in urls.items():
        upstream = settings.upstreams[name]
        source = f"recordings in {settings.replay.directory}" if settings.replay.directory else upstream.url
        observing = "  (observing only)" if upstream.policy.mode == "observe" else ""
        lines.append(f"  {url:{width}}  for {source}{observing}")
    lines.append("")
    if settings.record.directory:
        lines.append(f"Recording {settings.record.mode} exchanges in {settings.record.directory}")
    if settings.inspector:
        lines.append(f"See each verdict at {gateway.url}/_callgate/")
    click.echo("\n".join(lines))
