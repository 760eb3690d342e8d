#!/usr/bin/env python3
"""Times `catalog scan` beside ripgrep. compare.py adds the peers and the other jobs.

The page cache is warm and the store is empty each time. The commands take turns, and each figure
is the median. Needs `rg`, GNU time, and TMPDIR on the registries' file system.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from comparison import CATALOG, Comparison

ABSENT_WORD = "zq4absentword"
# Each peer's command, in its offline mode, before the registry's path.
PEERS = {
    "agnix": ["agnix"],
    "Cisco skill-scanner": ["skill-scanner", "scan-all", "--recursive"],
}


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    mebibytes: float


def measure(command: list[str], scratch: Path) -> Cost:
    """GNU time gives the peak: a child of this process would start from Python's."""
    peak = scratch / "peak"
    start = time.perf_counter()
    process = subprocess.Popen(
        ["/usr/bin/time", "-q", "-f", "%M", "-o", str(peak), *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=scratch,
    )
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    # 1 is ripgrep's "no match", and a scanner's "found something".
    if process.returncode not in (0, 1):
        sys.exit(f"{' '.join(command)} exited with {process.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, int(peak.read_text()) / 1024)


def medians(commands: dict[str, list[str]], rounds: int, scratch: Path) -> dict[str, Cost]:
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            shutil.rmtree(scratch / "empty", ignore_errors=True)
            costs[name].append(measure(command, scratch))
    return {
        name: Cost(
            statistics.median(cost.cpu for cost in each),
            statistics.median(cost.wall for cost in each),
            statistics.median(cost.mebibytes for cost in each),
        )
        for name, each in costs.items()
    }


def skills_alone(registry: Path, scratch: Path) -> Path:
    """Hard links to the files that lie in a skill, so that ripgrep reads just what `scan` does."""
    copy = scratch / registry.name
    for folder, subfolders, names in os.walk(registry):
        if any(name.lower() == "skill.md" for name in names):
            subfolders.clear()
            target = copy / Path(folder).relative_to(registry)
            shutil.copytree(folder, target, symlinks=True, copy_function=os.link)
    return copy


def report(registry: Path, costs: dict[str, Cost], floor: str) -> None:
    print(f"\n{registry.name}\n\n| command | CPU s | over {floor} | wall s | peak MiB |")
    print("|---|---|---|---|---|")
    for name, cost in costs.items():
        ratio = cost.cpu / costs[floor].cpu
        print(f"| {name} | {cost.cpu:.2f} | {ratio:.1f} | {cost.wall:.2f} | {cost.mebibytes:.0f} |")


def beside_ripgrep(registry: Path, rounds: int, scratch: Path) -> Comparison:
    scan = [CATALOG, "scan", str(registry), "--store"]
    commands = {
        "ripgrep": ["rg", "-uu", "-c", "-i", ABSENT_WORD, str(registry)],
        "scan": [*scan, "empty", "--jobs", "2"],
        "scan, one job": [*scan, "empty", "--jobs", "1"],
        "scan, nothing changed": [*scan, "kept", "--jobs", "2"],
    }
    medians(commands, 1, scratch)
    costs = medians(commands, rounds, scratch)
    shutil.rmtree(scratch / "kept")
    report(registry, costs, "ripgrep")
    print(f"\nTwo jobs are {costs['scan, one job'].wall / costs['scan'].wall:.2f} times as fast.")
    return Comparison(
        f"scan of {registry.name}", "ripgrep", costs["scan"].cpu, costs["ripgrep"].cpu
    )


def beside_peers(registry: Path, rounds: int, scratch: Path) -> list[Comparison]:
    """Each peer runs once, and with no network: some reach for it whenever they start."""
    offline = ["unshare", "--map-root-user", "--net"]
    present = {name: command for name, command in PEERS.items() if shutil.which(command[0])}
    for name in PEERS.keys() - present.keys():
        print(f"{name} is not on the PATH", file=sys.stderr)
    ours = medians({"scan": [CATALOG, "scan", str(registry), "--store", "empty"]}, rounds, scratch)
    runs = {name: [*offline, *command, str(registry)] for name, command in present.items()}
    theirs = medians(runs, 1, scratch)
    report(registry, ours | theirs, "scan")
    job = f"scan of {registry.name}"
    return [Comparison(job, name, ours["scan"].cpu, cost.cpu) for name, cost in theirs.items()]


def start_up(scratch: Path) -> None:
    skill = str(Path(__file__).resolve().parent.parent / "data/demo/release-notes")
    commands = {
        "validate": [CATALOG, "validate", skill],
        "scan": [CATALOG, "scan", skill, "--store", "empty"],
        "validate, compiling the rules": [
            *["env", f"CATALOG_CACHE_DIR={scratch / 'empty'}"],
            *[CATALOG, "validate", skill],
        ],
    }
    print("\nOne small skill\n")
    for name, cost in medians(commands, 5, scratch).items():
        print(f"{name}: {cost.wall * 1000:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("registries", nargs="*", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for registry in args.registries:
            beside_ripgrep(skills_alone(registry.resolve(), scratch), args.rounds, scratch)
        start_up(scratch)


if __name__ == "__main__":
    main()
