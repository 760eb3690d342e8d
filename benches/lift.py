#!/usr/bin/env python3
"""Times `catalog lift` on many scores, against DuckDB on the same file.

DuckDB computes the case means and then the skill means. `catalog` is timed as a whole process,
and DuckDB's query alone. Needs the Python package duckdb.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import duckdb
from comparison import CATALOG, Comparison

# Each shape gives the attempts at a case and the order of the rows.
SHAPES = {
    "in order, 2 attempts": (2, "i"),
    "shuffled, 2 attempts": (2, "hash(i)"),
    "in order, 1 attempt": (1, "i"),
}
ROWS = 10_000_000
ROWS_PER_SKILL = 1000
GENERATE = """
COPY (
  SELECT 'skill-' || (i // {per_skill}) AS skill,
         'component-' || (i // {per_skill} % 40) AS component,
         ['claude-code', 'codex'][1 + i // 5 % 2] AS agent,
         ['correctness', 'discoverability', 'effectiveness', 'efficiency', 'security'][1 + i % 5]
           AS dimension,
         'case-' || (i // (10 * {attempts})) AS case_id,
         1 + i // 10 % {attempts} AS attempt,
         (hash(i, 1) % 801) / 10 AS baseline,
         20 + (hash(i, 2) % 801) / 10 AS with_skill,
         (hash(i, 3) % 4000)::BIGINT AS baseline_tokens,
         (hash(i, 4) % 5000)::BIGINT AS with_skill_tokens,
         (hash(i, 5) % 600) / 10 AS baseline_seconds,
         (hash(i, 6) % 600) / 10 AS with_skill_seconds
  FROM range({rows}) AS numbers(i) ORDER BY {order}
) TO '{path}'
"""
MEANS = """
WITH cases AS (
  SELECT skill, agent, dimension, case_id, avg(with_skill) - avg(baseline) AS change
  FROM read_parquet(?) GROUP BY ALL
), skills AS (
  SELECT skill, dimension, avg(change) AS change, count(*) AS n FROM cases GROUP BY ALL
)
SELECT dimension, sum(change * n) / sum(n) FROM skills GROUP BY ALL
"""


def run(command: list[str]) -> tuple[float, float]:
    """Seconds and peak MiB. A fresh parent keeps this process's memory out of the peak."""
    probe = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    seconds, peak = subprocess.check_output([sys.executable, "-c", probe, *command]).split()
    return float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def prepare(lift: list[str], table: Path, rows: int, shape: str) -> None:
    attempts, order = SHAPES[shape]
    values = {"per_skill": ROWS_PER_SKILL, "attempts": attempts, "rows": rows, "order": order}
    duckdb.connect().execute(GENERATE.format(path=table, **values))
    seconds, peak = run([*lift, str(table)])
    table.unlink()
    print(f"{shape}: imported in {seconds:.1f} s and {peak:.0f} MiB", file=sys.stderr)


def measure(lift: list[str], scores: Path, shape: str, repeats: int) -> Comparison:
    reference, pooled, by_skill = [], [], []
    for _ in range(repeats):
        with duckdb.connect() as connection:
            start = time.perf_counter()
            means = dict(connection.execute(MEANS, [str(scores)]).fetchall())
            reference.append(time.perf_counter() - start)
        pooled.append(run(lift))
        by_skill.append(run([*lift, "--by", "skill"]))
    reply = json.loads(subprocess.check_output([*lift, "--format", "json"]))
    found = {row["dimension"]: row["lift"] for row in reply["lift"]}
    if any(abs(found[dimension] - mean) > 1e-6 for dimension, mean in means.items()):
        sys.exit(f"the lifts differ from DuckDB's: {found} against {means}")
    base = statistics.median(reference)
    cells = [f"{base:.2f} s"]
    for runs in (pooled, by_skill):
        seconds = statistics.median(seconds for seconds, _ in runs)
        peak = max(peak for _, peak in runs)
        cells.append(f"{seconds:.2f} s ({seconds / base:.2f}x), {peak:.0f} MiB")
    print(f"| {shape} | {' | '.join(cells)} |")
    ours = statistics.median(seconds for seconds, _ in pooled)
    return Comparison("lift (wall time)", "DuckDB", ours, base)


def cpu_seconds(who: int) -> float:
    usage = resource.getrusage(who)
    return usage.ru_utime + usage.ru_stime


def measure_imports(folder: Path, rows: int) -> None:
    """An import into an empty store, against DuckDB copying the file to zstd Parquet."""
    folder.mkdir(parents=True, exist_ok=True)
    print("| file | DuckDB, CPU | `lift FILE`, CPU |\n|---|---|---|")
    store, copy = folder / "imported", folder / "copy.parquet"
    for name in ("scores.parquet", "scores.csv"):
        table = folder / name
        values = {"per_skill": ROWS_PER_SKILL, "attempts": 2, "rows": rows, "order": "i"}
        duckdb.connect().execute(GENERATE.format(path=table, **values))
        start = cpu_seconds(resource.RUSAGE_SELF)
        duckdb.connect().execute(f"COPY (FROM '{table}') TO '{copy}' (COMPRESSION zstd)")
        base = cpu_seconds(resource.RUSAGE_SELF) - start
        start = cpu_seconds(resource.RUSAGE_CHILDREN)
        _, peak = run([CATALOG, "lift", "--store", str(store), str(table)])
        ours = cpu_seconds(resource.RUSAGE_CHILDREN) - start
        print(f"| {name} | {base:.1f} s | {ours:.1f} s ({ours / base:.1f}x), {peak:.0f} MiB |")
        shutil.rmtree(store)
        table.unlink()
        copy.unlink()


def beside_duckdb(folder: Path, rows: int, repeats: int) -> list[Comparison]:
    folder.mkdir(parents=True, exist_ok=True)
    print(f"\n{rows:,} rows, {os.cpu_count()} cores, DuckDB {duckdb.__version__}\n")
    print("| rows | DuckDB | `lift` | `lift --by skill` |\n|---|---|---|---|")
    results = []
    for number, shape in enumerate(SHAPES):
        store = folder / f"store-{rows}-{number}"
        lift = [CATALOG, "lift", "--store", str(store)]
        if not store.exists():
            prepare(lift, folder / "scores.parquet", rows, shape)
        results.append(measure(lift, store / "lift/scores.parquet", shape, repeats))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the stores, which a second run reuses")
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--imports", action="store_true", help="time importing instead")
    args = parser.parse_args()
    if args.imports:
        measure_imports(args.folder, args.rows)
    else:
        beside_duckdb(args.folder, args.rows, args.repeats)


if __name__ == "__main__":
    main()
