#!/usr/bin/env python3
"""Times nights on which 1% of the bodies and 0.1% of the descriptions change, beside ripgrep.

    night.py REGISTRY WORK_DIR [--skills 60000] [--rounds 3]

The real REGISTRY is grown to that size in WORK_DIR (see lifelike_corpus.py), where the first night,
which embeds every description, is kept. Each round times a whole `nightly`, and then `dedupe`
alone after a like change. CATALOG names the program, if it is not the release build.
"""

import argparse
import random
import statistics
import time
from pathlib import Path
from typing import Any

import lifelike_corpus
from comparison import Ran, catalog, timed


def edit(registry: Path) -> int:
    """Gives the number of new descriptions."""
    mark, paths = time.time_ns(), sorted(registry.glob("*/*/*/SKILL.md"))
    chosen = random.Random(mark).sample(paths, len(paths) // 100)
    for place, path in enumerate(chosen):
        lines = path.read_text(encoding="utf-8").split("\n")
        if place % 10 == 0:
            lines[2] = f'{lines[2][:-1]} Edition {mark % 9973} of {place}."'
        path.write_text("\n".join([*lines, f"Then check step {mark}.\n"]), encoding="utf-8")
    return len(chosen[::10])


def ripgrep(folder: Path) -> float:
    """The floor for walking and reading: a search for an absent word, with a warm cache."""
    command = ["rg", "-uu", "-c", "-i", "zq4absentword", str(folder)]
    return min(timed(command, exit_code=1).cpu_seconds for _ in range(2))


def print_stages(title: str, replies: list[Any]) -> None:
    print(f"\n| {title} | wall s | CPU s |\n|---|--:|--:|")
    for timings in zip(*(reply["stages"] for reply in replies), strict=True):
        wall, cpu = (
            statistics.median(t[key] for t in timings) for key in ("seconds", "cpu_seconds")
        )
        print(f"| {timings[0]['stage']} | {wall:.2f} | {cpu:.2f} |")


def print_whole(title: str, runs: list[Ran], floors: list[float]) -> None:
    print_stages(title, [ran.reply for ran in runs])
    for ran, floor in zip(runs, floors, strict=True):
        print(f"{ran}: {ran.cpu_seconds / floor:.2f} times ripgrep's {floor:.2f} CPU s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("real", metavar="registry", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--skills", type=int, default=60_000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    registry, store, config = (args.work / name for name in ("registry", "store", "catalog.toml"))
    if not config.exists():
        lifelike_corpus.generate(args.real, registry, args.skills)
        config.write_text('[[sources]]\nname = "registry"\npath = "registry"\n')

    def run(*command: str) -> Ran:
        return catalog(store, *command, "--config", str(config))

    if not (store / "nightly.json").exists():
        print_stages("the first night", [run("nightly").reply])
    nights, dedupes, floors = [], [], []
    for _ in range(args.rounds):
        floors.append(ripgrep(registry))
        described = edit(registry)
        nights.append(run("nightly"))
        edit(registry)
        run("nightly", "--skip", "dedupe,lift")
        dedupes.append(run("dedupe"))
        for reply in (nights[-1].reply["dedupe"], dedupes[-1].reply):
            print({key: reply[key] for key in ("skills", "embedded", "reused", "compared")})
            # The model does not read every description.
            if not described / 2 <= reply["embedded"] <= described:
                raise SystemExit(f"about {described} descriptions should have been embedded")
    if nights:
        print_whole("a night", nights, floors)
        print_whole("dedupe alone", dedupes, floors)


if __name__ == "__main__":
    main()
