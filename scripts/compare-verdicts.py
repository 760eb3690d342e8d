#!/usr/bin/env python3
"""Prints every verdict that differs between two builds, with the findings that decide it.

scripts/compare-verdicts.py OLD_CATALOG NEW_CATALOG REGISTRY...
"""

import argparse
import collections
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb

DECIDING = """
    SELECT skill_id, list(format('{} {} {}:{}  {}', severity, rule, file, line, excerpt))
    FROM read_parquet(?) WHERE severity_rank >= 3 AND check_id IN ('security', 'secrets', 'unicode')
    GROUP BY skill_id
"""
MOST_FINDINGS = 3


def judged(catalog: str, registry: str, store: Path) -> dict[str, tuple[str, list[str]]]:
    """Each skill's verdict and serious findings."""
    subprocess.run(
        [catalog, "scan", registry, "--store", store, "--quiet"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    findings = dict(duckdb.execute(DECIDING, [str(store / "latest/findings.parquet")]).fetchall())
    skills = duckdb.execute(
        "SELECT skill_id, verdict FROM read_parquet(?)", [str(store / "latest/skills.parquet")]
    )
    return {skill: (str(verdict), findings.get(skill, [])) for skill, verdict in skills.fetchall()}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("registries", nargs="+")
    arguments = parser.parse_args()
    moves: collections.Counter[str] = collections.Counter()
    for registry in arguments.registries:
        with tempfile.TemporaryDirectory() as stores:
            old = judged(arguments.old, registry, Path(stores, "old"))
            new = judged(arguments.new, registry, Path(stores, "new"))
        for skill in sorted(old.keys() | new.keys()):
            (before, earlier), (after, later) = (
                side.get(skill, ("absent", [])) for side in (old, new)
            )
            if before != after:
                moves[f"{before} -> {after}"] += 1
                print(f"{skill}: {before} -> {after}")
                for sign, own, other in (("-", earlier, later), ("+", later, earlier)):
                    differing = [finding for finding in own if finding not in other]
                    for finding in differing[:MOST_FINDINGS]:
                        print(f"  {sign} {finding}")
    print(
        ", ".join(f"{count} {move}" for move, count in moves.most_common()) or "No verdict differs."
    )
    return 1 if moves else 0


if __name__ == "__main__":
    sys.exit(main())
