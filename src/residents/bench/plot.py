"""The main figures with their intervals, as one SVG that needs nothing else."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from residents.bench.stats import Estimate, Share
from residents.bench.summary import BenchSummary
from residents.bench.tables import estimate, preface, share

_MARGIN, _ROW, _LINE, _AXIS, _FIGURES = 20, 26, 15, 360, 210  # pixels
_CHARACTER = 7.5  # no font is embedded, so this is an upper estimate
_NAME_CHARACTERS = 36
# The light colours are attributes, for viewers that know no CSS.
_DARK = (
    "@media (prefers-color-scheme: dark) { .paper { fill: #0d1117 } text { fill: #e6edf3 } "
    ".grid { stroke: #30363d } .zero { stroke: #9198a1 } .mark { fill: #58a6ff; stroke: #58a6ff } }"
)


@dataclass(frozen=True)
class _Panel:
    title: str
    rows: list[tuple[str, Estimate | Share, str]]  # a name, its figure, and that in words
    ticks: Sequence[float]
    form: str


def plot_of(summary: BenchSummary) -> str:
    longest = max((len(line) for arm in summary.arms for line in _wrapped(arm.name)), default=0)
    left = round(_MARGIN + longest * _CHARACTER + 24)
    width, top = left + _AXIS + _FIGURES, _MARGIN
    parts: list[str] = []
    for panel in _panels(summary):
        drawn, top = _drawn(panel, left, top)
        parts += drawn
    for line in textwrap.wrap(preface(summary).replace("Brackets are", "Lines are"), int(width / _CHARACTER)):
        parts.append(_text(_MARGIN, top, line, 'font-size="12"'))
        top += _LINE
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top}" viewBox="0 0 {width} {top}" '
            'role="img" font-family="sans-serif" font-size="13" fill="#1f2328">',
            f"<title>Tasks solved, time and tokens for each arm</title><style>{_DARK}</style>",
            f'<rect class="paper" width="{width}" height="{top}" fill="#ffffff"/>',
            *parts,
            "</svg>\n",
        ]
    )


def _panels(summary: BenchSummary) -> Iterator[_Panel]:
    arms = summary.arms
    if not arms:
        return
    yield _Panel("Solved", [(arm.name, arm.solved, share(arm.solved)) for arm in arms], (0, 0.25, 0.5, 0.75, 1), ".0%")
    if paired := [(arm.name, arm.difference.solved) for arm in arms if arm.difference]:
        rows = [(name, figure, estimate(figure, "+z.0%")) for name, figure in paired]
        yield _Panel("Solved, minus the first arm, on the tasks that both ran", [*rows], (-1, -0.5, 0, 0.5, 1), "+.0%")
    for title, figures in (
        ("Seconds for one task", [arm.seconds for arm in arms]),
        ("Tokens in, for one task", [arm.input_tokens for arm in arms]),
        ("Tokens out, for one task", [arm.output_tokens for arm in arms]),
    ):
        rows = [(arm.name, figure, estimate(figure)) for arm, figure in zip(arms, figures, strict=True)]
        yield _Panel(title, [*rows], _ticks(max(figure.high or figure.value for figure in figures)), ",.0f")


def _ticks(most: float) -> range:
    step = next(step for power in range(20) for unit in (1, 2, 5) if (step := unit * 10**power) * 5 >= most)
    return range(0, max(int(-(-most // step)), 1) * step + 1, step)


def _drawn(panel: _Panel, left: int, top: int) -> tuple[list[str], int]:
    """Gives the shapes, and where the next panel begins."""

    def x(value: float) -> float:
        return round(left + _AXIS * (value - panel.ticks[0]) / (panel.ticks[-1] - panel.ticks[0]), 1)

    marks: list[str] = []
    bottom = top + 24
    for name, figure, words in panel.rows:
        lines = _wrapped(name)
        height = _ROW + _LINE * (len(lines) - 1)
        y = bottom + height // 2
        marks += [_text(_MARGIN, bottom + 17 + _LINE * number, line) for number, line in enumerate(lines)]
        if figure.low is not None and figure.high is not None:
            ends = f'x1="{x(figure.low)}" x2="{x(figure.high)}" y1="{y}" y2="{y}"'
            marks.append(f'<line class="mark" {ends} stroke="#0969da" stroke-width="2"/>')
        marks.append(f'<circle class="mark" cx="{x(figure.value)}" cy="{y}" r="4.5" fill="#0969da"/>')
        marks.append(_text(left + _AXIS + 20, y + 4, words))
        bottom += height
    grid = [_text(_MARGIN, top + 14, panel.title, 'font-weight="bold"')]
    for tick in panel.ticks:
        look = 'class="grid" stroke="#d1d9e0"' if tick else 'class="zero" stroke="#59636e"'
        grid.append(f'<line {look} x1="{x(tick)}" x2="{x(tick)}" y1="{top + 24}" y2="{bottom}"/>')
        label = f"{tick:{panel.form}}" if tick else "0"
        grid.append(_text(x(tick), bottom + 15, label, 'font-size="11" text-anchor="middle"'))
    return [*grid, *marks], bottom + 40


def _wrapped(name: str) -> list[str]:
    return textwrap.wrap(name, _NAME_CHARACTERS, break_on_hyphens=False)


def _text(x: float, y: float, text: str, look: str = "") -> str:
    return f'<text x="{x}" y="{y}" {look}>{escape("".join(filter(str.isprintable, text)))}</text>'
