"""CPU per request as an SVG: one panel of bars a workload, each on its own linear scale."""

from collections.abc import Iterator, Mapping

from bench.report import Figure, number

WIDTH, BARS_LEFT, BAR_SPACE, LINE, MARGIN = 720, 160, 470, 20, 16
# The chart paints its own background, so it stays readable on a page whose theme differs from the system's.
STYLE = """
svg { --paper: #fff; --ink: #1f2328; --peer: #afb8c1; --ours: #0969da; font: 13px system-ui, sans-serif }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #e6edf3; --peer: #57606a; --ours: #4493f8 }
}
text { fill: var(--ink) }
rect { fill: var(--peer) }
.paper { fill: var(--paper) }
.callgate rect { fill: var(--ours) }
.callgate, .heading { font-weight: 600 }
"""
TITLE = "CPU milliseconds per request. Shorter is better; only callgate checks anything."


def svg(cpu: Mapping[str, Mapping[str, Figure]]) -> str:
    parts, top = [f'<text class="heading" x="{MARGIN}" y="28">{TITLE}</text>'], 48
    for workload, figures in cpu.items():
        parts += _panel(workload, figures, top)
        top += LINE * len(figures) + MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {top}">',
            f"<title>{TITLE}</title><style>{STYLE}</style>",
            '<rect class="paper" width="100%" height="100%" rx="6"/>',
            *parts,
            "</svg>\n",
        ]
    )


def _panel(workload: str, figures: Mapping[str, Figure], top: int) -> Iterator[str]:
    yield f'<text class="heading" x="{MARGIN}" y="{top + 12}">{workload}</text>'
    bars = sorted((figure.median, name) for name, figure in figures.items())
    for position, (value, name) in enumerate(bars):
        length = max(1, round(BAR_SPACE * value / bars[-1][0]))
        yield (
            f'<g class="{name}" transform="translate({BARS_LEFT} {top + position * LINE})">'
            f'<text x="-8" y="12" text-anchor="end">{name}</text>'
            f'<rect width="{length}" height="15" rx="2"/>'
            f'<text x="{length + 6}" y="12">{number(value)}</text></g>'
        )
