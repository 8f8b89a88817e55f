#!/usr/bin/env python3
"""Draws docs/images/grey-day.svg from the grey day's tables in docs/performance.md."""

import itertools
from pathlib import Path
from xml.sax.saxutils import escape

DOCS = Path(__file__).resolve().parents[2] / "docs"
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#555555", "#999999")
COLOURS += ("#004a75", "#f0e442", "#00573f", "#8a3c00", "#b8e0f5", "#7a3d5f", "#000000", "#d0d0d0")
WIDTH, LEFT, TOP, ROW, BAR, PANEL, LABEL = 800, 96, 78, 28, 18, 234, 52

# A panel's title, the first heading of its table, and which of a cell's figures it shows.
PANELS = (
    ("Sessions lost needlessly", "lost / failed", 0),
    ("Requests failed", "lost / failed", 1),
    ("Seconds until recovery", "seconds until recovery", 0),
)


def figures(markdown, heading, part):
    """For each contender, its figure in each event where that is above 0."""
    lines = itertools.dropwhile(lambda line: not line.startswith(f"| {heading} |"), markdown.splitlines())
    table = itertools.takewhile(bool, lines)
    header, _, *rows = ([cell.strip(" `*") for cell in line.split("|")[1:-1]] for line in table)
    return {
        contender: {
            row[0]: value
            for row in rows
            if row[0] not in ("whole day", "of that, in rooms") and row[column] != "–"
            if (value := float(row[column].split("/")[part].replace(",", "").strip(" *")))
        }
        for column, contender in enumerate(header[1:], 1)
    }


def text(x, y, words, style=""):
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'


def box(x, y, width, height, colour):
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def bars(left, title, panel, colours):
    scale = (PANEL - LABEL) / (max(sum(events.values()) for events in panel.values()) or 1)
    yield text(left, TOP - 10, title, 'font-weight="bold"')
    yield box(left - 1, TOP - 2, 1, ROW * len(panel) - 6, "#999")
    for y, events in zip(itertools.count(TOP, ROW), panel.values()):
        x = left
        for event, value in events.items():
            yield box(x, y, value * scale, BAR, colours[event])
            x += value * scale
        yield text(x + 6, y + 14, f"{sum(events.values()):,.0f}")


def draw(markdown):
    panels = {title: figures(markdown, heading, part) for title, heading, part in PANELS}
    events = dict.fromkeys(event for panel in panels.values() for events in panel.values() for event in events)
    colours = dict(zip(events, itertools.cycle(COLOURS)))
    contenders = list(next(iter(panels.values())))
    bottom = TOP + ROW * len(contenders)
    height = bottom + 20 * -(-len(colours) // 3) + 16
    title = "The grey day"
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" role="img"',
        f' font-family="sans-serif" font-size="13" fill="#222"><title>{title}</title>',
        box(0, 0, WIDTH, height, "#fff"),
        text(16, 24, title, 'font-size="16" font-weight="bold"'),
        text(16, 42, "Summed over the events. Shorter is better.", 'fill="#555"'),
    ]
    for y, contender in zip(itertools.count(TOP, ROW), contenders):
        shapes.append(text(LEFT - 10, y + 14, contender, 'text-anchor="end"'))
    for left, (name, panel) in zip(itertools.count(LEFT, PANEL), panels.items()):
        shapes += bars(left, name, panel, colours)
    for place, (event, colour) in enumerate(colours.items()):
        x, y = LEFT + place % 3 * PANEL, bottom + 6 + place // 3 * 20
        shapes += [box(x, y, 12, 12, colour), text(x + 16, y + 11, event, 'font-size="12"')]
    return "\n".join([*shapes, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "images/grey-day.svg").write_text(draw((DOCS / "performance.md").read_text()))
