"""`python -m benchmarks.chart` draws the manual's chart from the manual's own table."""

import re
from pathlib import Path

from matplotlib.figure import Figure

from pgm_engine.plot.canvas import BLUE, MUTED, ORANGE

DOCS = Path(__file__).parent.parent / "docs"
ROW = re.compile(r"^\| (\w+) \|[^|]*\|[^|]*\| ([\d.]+)x \|[^|]*\|[^|]*\| ([\d.]+)x \|$", re.M)


def draw():
    section = (DOCS / "benchmarks.md").read_text(encoding="utf-8").split("## Single questions")[1]
    names, *columns = zip(*ROW.findall(section.split("\n## ")[0]), strict=True)
    figure = Figure(figsize=(8, 5), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    styles = (("One posterior", BLUE), ("All marginals", ORANGE))
    for ax, column, (title, colour) in zip(panels, columns, styles, strict=True):
        ratios = list(map(float, column))
        bars = ax.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colour)
        ax.bar_label(bars, [f"{ratio:.0f}x" for ratio in ratios], padding=3, color=MUTED)
        ax.set(title=title, xscale="log", xlim=(1, 3000), ylim=(len(names) - 0.4, -0.6))
        ax.set_xticks([1, 10, 100, 1000], ["1x", "10x", "100x", "1000x"])
        ax.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Speed beside the fastest peer (logarithmic scale)", fontsize="medium")
    figure.savefig(DOCS / "images" / "speed.png", dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    draw()
