#!/usr/bin/env python3
"""Measures `catalog` beside every baseline, and whichever peers are on the PATH, in one run.

`scan` meets ripgrep on each registry. The peers, which are slow, get the last one. Finding copies
and embedding use the first. Needs what scan.py does, and the packages in requirements.txt.
CATALOG names the program, if it is not the release build.
"""

# The packages of requirements.txt are not among those that the checks install.
# mypy: disable-error-code="import-not-found"

import argparse
import tempfile
from pathlib import Path

from comparison import Comparison, catalog
from matplotlib import pyplot

import dedupe
import lift
import scan

FASTER, SLOWER = "#2e7d5b", "#8a8f98"


def measure(registries: list[Path], rounds: int, scratch: Path) -> list[Comparison]:
    folders = [scan.skills_alone(registry.resolve(), scratch) for registry in registries]
    results = [scan.beside_ripgrep(folder, rounds, scratch) for folder in folders]
    results += scan.beside_peers(folders[-1], rounds, scratch)
    scan.start_up(scratch)
    print("\nDuplicates\n")
    store = scratch / "store"
    catalog(store, "scan", str(folders[0]))
    results += [dedupe.datasketch(store), dedupe.embedding(store)]
    return results + lift.beside_duckdb(scratch / "lift", lift.ROWS, rounds)[:1]


def draw(results: list[Comparison], path: Path) -> None:
    results = sorted(results, key=lambda result: result.ratio)
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "catalog"})
    figure, axes = pyplot.subplots(figsize=(8.5, 1 + 0.45 * len(results)), layout="constrained")
    bars = axes.barh(
        [f"{result.other}: {result.job}" for result in results],
        [result.ratio - 1 for result in results],
        left=1,
        color=[FASTER if result.ratio >= 1 else SLOWER for result in results],
    )
    axes.bar_label(bars, [f"{result.ratio:.3g}" for result in results], padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log")
    axes.set_xlim(results[0].ratio / 3, results[-1].ratio * 3)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("The other tool's time over catalog's. Right of 1, catalog is faster.")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("registries", nargs="+", type=Path, help="largest first")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the ratios in")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = measure(args.registries, args.rounds, Path(scratch))
    print("\n| job | other tool | its seconds | catalog's | ratio |\n|---|---|---|---|---|")
    for result in results:
        seconds = f"{result.theirs:.2f} | {result.ours:.2f}"
        print(f"| {result.job} | {result.other} | {seconds} | {result.ratio:.3g} |")
    if args.chart:
        draw(results, args.chart)


if __name__ == "__main__":
    main()
