"""Measures the search for overlaps, and the largest registries. Needs requirements.txt's packages.

    scale.py overlaps STORE [--index exact] [--threshold 0.9]
        the overlap stage from nothing, beside a blocked NumPy product, which also checks its pairs
    scale.py large STORE DIR [--skills 6000 60000 600000]
        `scan`, `dedupe` and `search` on generated skills, which are kept in DIR

STORE has been through `dedupe`, as night.py's has. The generated skills get generated vectors,
which are spread as STORE's are.
"""

# The packages of requirements.txt are not among those that the checks install.
# mypy: disable-error-code="import-not-found, import-untyped"

import os

# Spinning threads would add to NumPy's CPU time.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import shutil
import statistics
import time
from pathlib import Path
from typing import Any

import dedupe_corpus
import dedupe_exact as exact
import numpy as np
from comparison import catalog

BLOCK = 2048
# How far the order of a sum may put a cosine from NumPy's.
ROUNDING = 1e-5
# With these, as in a real registry, about a tenth of the texts have a pair at 0.9.
REWRITTEN_SHARE = 0.12
TOPIC_WEIGHT = 0.6
QUERIES = ("merge invoices into tables", "draw a map of the logs", "ba be bi", "skill-7")


def pairs_by_numpy(matrix: Any, floor: float) -> exact.Pairs:
    pairs: exact.Pairs = {}
    for row in range(0, len(matrix), BLOCK):
        for column in range(row, len(matrix), BLOCK):
            scores = matrix[row : row + BLOCK] @ matrix[column : column + BLOCK].T
            for place in np.flatnonzero(scores >= floor).tolist():
                a, b = divmod(place, scores.shape[1])
                if row + a < column + b:
                    pairs[row + a, column + b] = float(scores[a, b])
    return pairs


def overlaps(store: Path, index: str, threshold: float) -> None:
    for kept in (store / "index").glob("graph*"):
        kept.unlink()
    (store / f"index/overlaps-{index}").unlink(missing_ok=True)
    reply = catalog(store, "dedupe", "--index", index, "--overlap-threshold", str(threshold)).reply
    ours = next(stage for stage in reply["stages"] if stage["stage"] == "overlaps")["cpu_seconds"]
    keys, found = exact.read_kept_pairs(store / f"index/overlaps-{index}")
    cache = {key[:12]: vector for key, vector in exact.read_packs(exact.vector_dir(store)).items()}
    matrix = np.array([np.frombuffer(cache[key[:12]], "<f4") for key in keys])
    started = time.process_time()
    truth = pairs_by_numpy(matrix, threshold - ROUNDING)
    theirs = time.process_time() - started
    due = {pair for pair in exact.within_cap(truth) if truth[pair] >= threshold + ROUNDING}
    print(f"{len(keys)} vectors, {len({end for pair in truth for end in pair})} of them in a pair")
    print(f"{reply['index']}: {ours:.2f} CPU s, {ours / theirs:.2f} times NumPy's {theirs:.2f}")
    print(f"found {len(due & found)} of {len(due)} pairs; {len(found - truth.keys())} too many")


def unit(rows: Any) -> Any:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def vectors_like(real: Any, count: int) -> Any:
    """Each strays from a real one, in the ways that real ones differ. Some rewrite another."""
    dice = np.random.default_rng(0)
    spread = np.linalg.cholesky(np.cov(real.T) + 1e-9 * np.eye(real.shape[1])).T.astype("f4")

    def strayed(origins: Any, distance: Any) -> Any:
        return unit(origins + distance * unit(dice.standard_normal(origins.shape, "f4") @ spread))

    blocks = []
    for start in range(0, count, 8 * BLOCK):
        size = min(8 * BLOCK, count - start)
        block = strayed(TOPIC_WEIGHT * dice.choice(real, size), 1 - TOPIC_WEIGHT / 3)
        rewrites = dice.choice(size, int(size * REWRITTEN_SHARE), replace=False)
        distances = dice.uniform(0.1, 0.8, (len(rewrites), 1)).astype("f4")
        block[rewrites] = strayed(dice.choice(block, len(rewrites)), distances)
        blocks.append(block)
    return np.concatenate(blocks)


def give_vectors(store: Path, like: Path) -> None:
    cached = exact.read_packs(exact.vector_dir(like)).values()
    real = np.array([np.frombuffer(vector, "<f4") for vector in cached])
    requests = "SELECT DISTINCT name || ': ' || description FROM 'STORE/latest/skills.parquet'"
    texts = sorted(text for (text,) in exact.query(store, requests))
    folder = store / "cache/vectors" / exact.vector_dir(like).name
    exact.write_vectors(folder, texts, vectors_like(real, len(texts)))


def large(like: Path, folder: Path, sizes: list[int]) -> None:
    for size in sizes:
        registry, store = folder / str(size), folder / f"{size}-store"
        if not (registry / "planted.tsv").exists():
            dedupe_corpus.generate(registry, size)
        shutil.rmtree(store, ignore_errors=True)
        print(f"{size} skills\n  scan: {catalog(store, 'scan', str(registry))}", flush=True)
        give_vectors(store, like)
        for title in ("dedupe", "dedupe again"):
            ran = catalog(store, "dedupe")
            stages = ", ".join(f"{t['stage']} {t['cpu_seconds']:.1f}" for t in ran.reply["stages"])
            print(f"  {title}: {ran} ({stages}); {ran.reply['pairs']}", flush=True)
        found, planted = exact.planted_copies_found(registry, store)
        print(f"  {found} of {planted} planted copies found")
    search(folder, sizes)


def search(folder: Path, sizes: list[int]) -> None:
    """The sizes take turns."""
    turns = [
        [catalog(folder / f"{size}-store", "search", query) for size in sizes]
        for query in QUERIES * 3
    ]
    for size, runs in zip(sizes, zip(*turns, strict=True), strict=True):
        wall = statistics.median(ran.seconds for ran in runs)
        cpu = statistics.median(ran.cpu_seconds for ran in runs)
        peak = max(ran.peak_mib for ran in runs)
        print(f"search in {size}: {wall:.2f} s, {cpu:.2f} CPU s, {peak:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("benchmark", choices=("overlaps", "large"))
    parser.add_argument("store", type=Path)
    parser.add_argument("dir", type=Path, nargs="?", default=Path("generated"))
    parser.add_argument("--index", choices=("exact", "hnsw"), default="exact")
    parser.add_argument("--threshold", type=float, default=0.9)
    parser.add_argument("--skills", type=int, nargs="+", default=[6000, 60_000, 600_000])
    args = parser.parse_args()
    if args.benchmark == "overlaps":
        overlaps(args.store, args.index, args.threshold)
    else:
        large(args.store, args.dir, args.skills)


if __name__ == "__main__":
    main()
