"""Results go to standard output as Markdown, and progress to standard error."""

import statistics
import sys
import time


def progress(text):
    print(time.strftime("%H:%M:%S"), text, file=sys.stderr, flush=True)


def table(header, rows):
    """Prints the table, and returns what it printed."""
    text = "\n" + "".join(
        "| " + " | ".join(f"{cell:,}" if isinstance(cell, int) else cell for cell in row) + " |\n"
        for row in (header, ["---"] * len(header), *rows)
    )
    print(text, end="", flush=True)
    return text


def spread(values, style=".2f"):
    """The median, and in brackets the middle half of the values."""
    low, median, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{median:{style}} ({low:{style}}–{high:{style}})"


def median_bounds(values):
    """Between these lies the true median, 19 times in 20, whatever the shape of the noise."""
    ordered = sorted(values)
    outside = max(0, round((len(ordered) - 1.96 * len(ordered) ** 0.5) / 2) - 1)
    return ordered[outside], ordered[-1 - outside]
