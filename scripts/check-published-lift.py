#!/usr/bin/env python3
"""Checks `catalog lift` against NVIDIA's published scores.

Usage: check-published-lift.py CATALOG BENCHMARKS_JSON

BENCHMARKS_JSON is benchmarks.json of NVIDIA/skills at commit 738d79e. If it is absent, this says
so and succeeds.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

TOLERANCE = 0.01
DIMENSIONS = ["correctness", "discoverability", "effectiveness", "efficiency", "security"]
# For each set of flags and column, the figure of each dimension.
EXPECTED = {
    "": {
        "baseline": [46.14, 42.01, 38.57, 42.77, 96.94],
        "with_skill": [86.90, 81.61, 78.30, 77.88, 97.84],
        "lift": [40.77, 39.60, 39.73, 35.11, 0.90],
        "ci_low": [37.82, 36.73, 37.09, 32.71, 0.07],
        "ci_high": [43.71, 42.46, 42.37, 37.51, 1.73],
    },
    "--cluster component": {
        "ci_low": [26.52, 27.41, 28.31, 27.58, -0.29],
        "ci_high": [55.01, 51.78, 51.15, 42.64, 2.09],
    },
    "--cluster component --method cr1": {
        "ci_low": [28.86, 29.39, 30.17, 28.75, -0.16],
        "ci_high": [52.67, 49.80, 49.29, 41.47, 1.95],
    },
}


def main(catalog: str, benchmarks: str) -> int:
    if not Path(benchmarks).is_file():
        print(f"{benchmarks} is absent: the published table was not checked")
        return 0
    gaps: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as store:
        for flags, columns in EXPECTED.items():
            command = [catalog, "lift", benchmarks, "--store", store, "--format", "json"]
            reply = json.loads(subprocess.check_output(command + flags.split()))
            rows = {row["dimension"]: row for row in reply["lift"]}
            for column, figures in columns.items():
                for dimension, figure in zip(DIMENSIONS, figures, strict=True):
                    gaps[f"{dimension} {column} {flags}"] = abs(rows[dimension][column] - figure)
    wrong = {name: gap for name, gap in gaps.items() if gap > TOLERANCE}
    for name, gap in wrong.items():
        print(f"{name}: off by {gap:.3f}")
    print(f"{len(gaps)} figures checked; the largest gap is {max(gaps.values()):.4f}")
    return 1 if wrong else 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], sys.argv[2]))
