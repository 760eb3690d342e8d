#!/usr/bin/env python3
"""Times a night on which 1% of a synthetic registry has changed, stage by stage.

    night.py CATALOG WORK_DIR [--skills 100000] [--texts 10000] [--rounds 3]

Each skill has a SKILL.md and two reference files, all three its own. Only `--texts` distinct pairs
of name and description are handed out, to keep the first night's embedding short. Before each timed
night 1% of the skills get a new body, and half of those a new description: the night must embed
exactly those descriptions. The first night is kept in WORK_DIR; `--rounds 0` stops after it.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import resource
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from dedupe_corpus import folder_of, lines_of, skill_md

WORDS = 600
REFERENCES = 500


def generate(work: Path, skills: int, texts: int) -> None:
    references = ["\n".join(lines_of(-1 - seed, WORDS)) for seed in range(REFERENCES)]
    for number in range(skills):
        folder = work / "registry" / folder_of(number, number % texts)
        (folder / "references").mkdir(parents=True)
        (folder / "SKILL.md").write_text(skill_md(number % texts, lines_of(number, WORDS)))
        for part in (1, 2):
            text = references[number * part % REFERENCES]
            (folder / f"references/{part}.md").write_text(f"# Part {part} of {number}\n\n{text}\n")
    source = '[[sources]]\nname = "registry"\npath = "registry"\n'
    (work / "catalog.toml").write_text(f"{source}[nightly]\nkeep = 30\n")


def edit(work: Path, skills: int, texts: int) -> tuple[int, int]:
    """Gives the number of skills edited, and of new descriptions."""
    mark = time.time_ns()
    chosen = random.Random(mark).sample(range(skills), skills // 100)
    for place, number in enumerate(chosen):
        path = work / "registry" / folder_of(number, number % texts) / "SKILL.md"
        text = path.read_text() + f"Then check step {mark}.\n"
        if place % 2:
            text = text.replace("\nlicense:", f" Edition {mark % 9973}-{place}.\nlicense:", 1)
        path.write_text(text)
    return len(chosen), len(chosen) // 2


def night(catalog: str, work: Path) -> Any:
    command = [catalog, "nightly", "--quiet", "--format", "json"]
    return json.loads(subprocess.run(command, cwd=work, stdout=subprocess.PIPE, check=True).stdout)


def ripgrep_cpu_seconds(folder: Path) -> float:
    """The floor for walking and reading: a search for a word that is not there."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    if subprocess.run(["rg", "-uu", "-c", "-i", "qqxqqx", folder], check=False).returncode != 1:
        raise SystemExit("ripgrep failed, or found the word")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def print_stages(title: str, nights: list[Any]) -> None:
    print(f"\n| {title} | wall s | CPU s |\n|---|---:|---:|")
    for timings in zip(*(reply["stages"] for reply in nights), strict=True):
        wall, cpu = (
            statistics.median(t[key] for t in timings) for key in ("seconds", "cpu_seconds")
        )
        print(f"| {timings[0]['stage']} | {wall:.2f} | {cpu:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("catalog", type=os.path.abspath)
    parser.add_argument("work", type=Path)
    parser.add_argument("--skills", type=int, default=100_000)
    parser.add_argument("--texts", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if not (args.work / "catalog.toml").exists():
        generate(args.work, args.skills, args.texts)
    if not (args.work / "catalog-store/nightly.json").exists():
        first = night(args.catalog, args.work)
        print(f"{first['scan']['bytes']:,} bytes; {first['dedupe']['embedded']:,} texts embedded")
        print_stages("first night", [first])

    nights, ratios = [], []
    for _ in range(args.rounds):
        edited, described = edit(args.work, args.skills, args.texts)
        floor = ripgrep_cpu_seconds(args.work / "catalog-store/mirror/registry/tree")
        reply = night(args.catalog, args.work)
        done = (
            reply["scan"]["files_checked"],
            len(reply["diff"]["changes"]),
            reply["dedupe"]["embedded"],
        )
        print(f"files checked, changes and texts embedded: {done}; ripgrep {floor:.2f} CPU s")
        if done != (edited, edited, described):
            raise SystemExit(f"expected {(edited, edited, described)}")
        scan = next(timing for timing in reply["stages"] if timing["stage"] == "scan")
        ratios.append(scan["cpu_seconds"] / floor)
        nights.append(reply)
    if nights:
        print_stages("1% changed", nights)
        print("\nscan's CPU time over ripgrep's:", ", ".join(f"{ratio:.2f}" for ratio in ratios))


if __name__ == "__main__":
    main()
