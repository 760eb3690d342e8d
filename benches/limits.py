#!/usr/bin/env python3
"""Under a cap on memory and time: is input past each limit refused quickly, and does ten times the
input cost about ten times as much?

Prints two tables, and exits 1 if a refusal is missing or unclear, a cap is hit, or a cost grows
more than twice as fast as its input.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from limit_cases import GROWTH, REFUSALS, Make, Site

MEMORY_CAP = 2 << 30
SECONDS_CAP = 60
STEEPEST = 20
# A fresh parent keeps this process's memory out of the peak.
PROBE = f"""
import json, resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_CAP}, {MEMORY_CAP}))
try:
    status = subprocess.run(sys.argv[1:], stdout=2, timeout={SECONDS_CAP}).returncode
except subprocess.TimeoutExpired:
    status = -9
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([status, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024]))
"""


@dataclass
class Run:
    status: int
    cpu: float
    mib: float
    output: str


def run(binary: Path, make: Make, size: int) -> Run:
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
        command = [str(binary), *make(site, size), "--jobs", "1", "--format", "json"]
        done = subprocess.run(
            [sys.executable, "-c", PROBE, *command],
            cwd=folder,
            env=os.environ | {"NO_PROXY": "127.0.0.1", "CATALOG_STORE": "store"},
            capture_output=True,
            check=True,
        )
    status, cpu, mib = json.loads(done.stdout)
    return Run(status, cpu, mib, done.stderr.decode(errors="replace"))


def check_refusals(binary: Path, only: str) -> bool:
    print("| past the limit | exit code | CPU s | MiB | says |\n|---|--:|--:|--:|---|")
    passed = True
    for name, (make, size, status, words) in REFUSALS.items():
        if only in name:
            done = run(binary, make, size)
            is_clear = done.status == status and words in done.output
            said = words if is_clear else f"**expected {status} and `{words}`**"
            figures = f"{done.status} | {done.cpu:.2f} | {done.mib:.0f}"
            print(f"| {name} | {figures} | {said} |", flush=True)
            if not is_clear:
                print(done.output[-600:], file=sys.stderr)
            passed &= is_clear
    return passed


def check_growth(binary: Path, only: str) -> bool:
    print("\n| input | size | CPU s | ten times: CPU s | MiB | ratio |\n|---|--:|--:|--:|--:|--:|")
    passed = True
    for name, (make, size) in GROWTH.items():
        if only in name:
            start, small, large = (run(binary, make, count) for count in (1, size, 10 * size))
            # Starting up is no part of the growth, and a smaller difference is noise.
            ratio = (large.cpu - start.cpu) / max(small.cpu - start.cpu, 0.02)
            has_ended = {small.status, large.status} <= {0, 1}
            verdict = f"{ratio:.0f}" if has_ended else f"**exit {small.status}, {large.status}**"
            figures = f"{small.cpu:.2f} | {large.cpu:.2f} | {large.mib:.0f} | {verdict}"
            print(f"| {name} | {size:,} | {figures} |", flush=True)
            if not has_ended:
                print(large.output[-600:], file=sys.stderr)
            passed &= has_ended and ratio <= STEEPEST
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/catalog"))
    parser.add_argument("--only", default="", help="run the cases whose names hold this")
    parser.add_argument("--table", choices=["refusals", "growth"], help="run only this table")
    args = parser.parse_args()
    checks = {"refusals": check_refusals, "growth": check_growth}
    chosen = [check for name, check in checks.items() if args.table in (None, name)]
    return 0 if all([check(args.binary.resolve(), args.only) for check in chosen]) else 1


if __name__ == "__main__":
    sys.exit(main())
