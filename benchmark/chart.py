"""Each row's time against the best peer's, as SVG on a logarithmic scale."""

from collections.abc import Iterable
from html import escape
from math import ceil, floor, log10

from benchmark.contenders import MCP_PEERS, PROGRAM_PEERS
from benchmark.results import CorpusResult

WIDTH, LEFT, RIGHT, TOP, STEP = 760, 250, 725, 66, 15
FASTER, SLOWER, INK, GRID = "#0072b2", "#d55e00", "#24292f", "#e3e6ea"
Ratios = tuple[float | None, ...]  # Against the best server, then the best program.


def _text(x: float, y: float, text: str, anchor: str = "start", weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}" font-weight="{weight}">{escape(text)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="{colour}"/>'


def _dot(x: float, y: float, colour: str, is_filled: bool) -> str:
    fill = colour if is_filled else "none"
    return f'<circle cx="{x:.1f}" cy="{y}" r="3.5" fill="{fill}" stroke="{colour}" stroke-width="1.5"/>'


def _ratios(corpus: CorpusResult) -> list[tuple[str, Ratios]]:
    """Best first."""
    rows = [
        (name, tuple(best[0] if best else None for best in map(row.against, (MCP_PEERS, PROGRAM_PEERS))))
        for name, row in corpus.rows.items()
    ]
    return sorted((row for row in rows if any(row[1])), key=lambda row: next(filter(None, row[1])))


def chart(corpora: Iterable[CorpusResult]) -> str:
    groups = [(corpus.name, _ratios(corpus)) for corpus in corpora]
    powers = [log10(ratio) for _, rows in groups for _, ratios in rows for ratio in ratios if ratio]
    low, high = floor(min([-1, *powers])), ceil(max([1, *powers]))
    bottom = TOP + STEP * sum(len(rows) + 2 for _, rows in groups)

    def x(power: float) -> float:
        return LEFT + (RIGHT - LEFT) * (power - low) / (high - low)

    parts = [_text(10, 14, "repogate's time ÷ the best peer's", weight="bold")]
    parts += [_dot(LEFT + 4, 14, INK, True), _text(LEFT + 14, 14, "another MCP server")]
    parts += [_dot(LEFT + 164, 14, INK, False), _text(LEFT + 174, 14, "ripgrep, fff or git")]
    parts += [_text(x(0) - 8, 36, "← faster", "end"), _text(x(0) + 8, 36, "slower →")]
    for power in range(low, high + 1):
        parts.append(_line(x(power), TOP - 4, x(power), bottom - STEP, GRID if power else INK))
        parts += [_text(x(power), y, f"{10.0**power:g}", "middle") for y in (TOP - 14, bottom - 4)]
    y = TOP
    for name, rows in groups:
        parts.append(_text(LEFT - 12, y, name, "end", "bold"))
        for label, ratios in rows:
            y += STEP
            parts += [_text(LEFT - 12, y, label, "end"), _line(LEFT, y, RIGHT, y, GRID)]
            for ratio, is_filled in zip(ratios, (True, False), strict=True):
                if ratio:
                    parts.append(_dot(x(log10(ratio)), y, SLOWER if ratio > 1 else FASTER, is_filled))
        y += 2 * STEP
    size = f'width="{WIDTH}" height="{bottom + 10}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11" fill="{INK}">'
    return "\n".join([start, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
