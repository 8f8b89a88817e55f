#!/usr/bin/env python3
"""Draws docs/images/deploy-day.svg from the deploy-day table in docs/performance.md."""

import itertools
from pathlib import Path
from xml.sax.saxutils import escape

DOCS = Path(__file__).resolve().parent.parent / "docs"
FIRST_HEADING = "| failed / moved |"
COLOURS = ("#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00", "#cc79a7", "#555555", "#999999")
WIDTH, LEFT, RIGHT, TOP, ROW, BAR = 760, 200, 70, 62, 32, 20


def moved_by_step():
    """For each contender, the sessions that moved in each step."""
    lines = (DOCS / "performance.md").read_text().splitlines()
    table = itertools.takewhile(bool, itertools.dropwhile(lambda line: not line.startswith(FIRST_HEADING), lines))
    header, _, *rows = ([cell.strip(" `*") for cell in line.strip("|").split("|")] for line in table)
    steps = slice(1, header.index("whole day"))
    return {
        row[0].replace("`", ""): {
            step: int(cell.split("/")[1].replace(",", "")) for step, cell in zip(header[steps], row[steps]) if "/" in cell
        }
        for row in rows
    }


def text(x, y, words, style=""):
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'


def box(x, y, width, height, colour):
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def draw(moved):
    every_step = dict.fromkeys(step for steps in moved.values() for step in steps)
    colours = dict(zip((step for step in every_step if any(steps.get(step) for steps in moved.values())), COLOURS))
    scale = (WIDTH - LEFT - RIGHT) / max(sum(steps.values()) for steps in moved.values())
    bottom = TOP + ROW * len(moved)
    height = bottom + 44
    title = "Deploy day: sessions moved although their backend was alive"
    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" role="img"'
    yield f' font-family="sans-serif" font-size="13" fill="#222"><title>{title}</title>'
    yield box(0, 0, WIDTH, height, "#fff")
    yield text(16, 26, title, 'font-size="16" font-weight="bold"')
    yield text(16, 45, "10,000 live sessions, two gateways. Summed over the steps; fewer is better.", 'fill="#555"')
    yield box(LEFT - 1, TOP - 4, 1, bottom - TOP - 4, "#999")
    for y, (contender, steps) in zip(itertools.count(TOP, ROW), moved.items()):
        yield text(LEFT - 10, y + 15, contender, 'text-anchor="end"')
        x = LEFT
        for step, count in steps.items():
            if count:
                yield box(x, y, count * scale, BAR, colours[step])
                x += count * scale
        yield text(x + 6, y + 15, f"{sum(steps.values()):,}", 'font-weight="bold"')
    x = 16
    for step, colour in colours.items():
        yield box(x, bottom + 10, 12, 12, colour)
        yield text(x + 16, bottom + 21, step, 'font-size="12"')
        x += 30 + 6.4 * len(step)
    yield "</svg>"


if __name__ == "__main__":
    (DOCS / "images/deploy-day.svg").write_text("\n".join(draw(moved_by_step())) + "\n")
