"""Launch time against nodes, drawn by gnuplot."""
import statistics
import subprocess
from pathlib import Path

from rows import Row

SCRIPT = """set terminal svg size 720,440 background "white"
set logscale xy
set grid
set key top left reverse Left
set xlabel "nodes"
set ylabel "ms to run true on each, median"
"""


def plot_launch_times(
    rows: list[Row], figures: dict[str, dict[str, list[float]]], path: Path
) -> None:
    """`figures` holds each launcher's runs, by row. Rows with slow logins are left out."""
    curves: dict[str, str] = {}
    for row in sorted(rows, key=lambda row: row.nodes):
        if row.name.startswith("true-") and not row.cluster:
            for launcher, runs in figures.get(row.name, {}).items():
                point = f"{row.nodes} {statistics.median(runs):.1f}\n" if runs else ""
                curves[launcher] = curves.get(launcher, "") + point
    lines = ", ".join(f'"-" with linespoints linewidth 2 title "{name}"' for name in curves)
    script = f"{SCRIPT}plot {lines}\n" + "".join(f"{points}e\n" for points in curves.values())
    with path.open("w") as picture:
        subprocess.run(["gnuplot"], input=script, text=True, stdout=picture, check=True)
