"""Measures `catalog dedupe`. Needs the packages in requirements.txt and a release build.

    dedupe.py recall STORE       against comparing all pairs, at three thresholds
    dedupe.py datasketch STORE   CPU time and recall beside MinHash LSH
    dedupe.py embedding STORE    texts per CPU second beside float32 ONNX Runtime
    dedupe.py crowd DIR          10,000 skills from one template and 10,000 from none, kept in DIR

STORE holds a scan of real skills.
"""

# The packages of requirements.txt are not among those that the checks install.
# mypy: disable-error-code="import-not-found, import-untyped"

import argparse
import json
import os
import random
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import dedupe_corpus
import dedupe_exact as exact
import numpy as np
from comparison import Comparison, catalog

THRESHOLDS = (0.8, 0.9, 0.95)
# How far single precision may put a cosine from the same one in double precision.
ROUNDING = 1e-6
EMBEDDED_SAMPLE = 2000


def forget_pairs(store: Path) -> Path:
    for name in ("bodies", "copies", "likenesses", "overlaps-exact", "traits", "kin"):
        (store / "index" / name).unlink(missing_ok=True)
    shutil.rmtree(store / "index/clues", ignore_errors=True)
    return store


def numbered(keys: dict[str, str]) -> tuple[list[str], dict[str, int]]:
    """The distinct values, and the number of each skill's."""
    numbers = {key: at for at, key in enumerate(dict.fromkeys(keys.values()))}
    return list(numbers), {skill: numbers[key] for skill, key in keys.items()}


def ordered(a: int, b: int) -> tuple[int, int]:
    return min(a, b), max(a, b)


def reported(store: Path, kind: str, number_of: dict[str, int]) -> set[tuple[int, int]]:
    rows = exact.query(
        store,
        f"SELECT skill_a, skill_b FROM 'STORE/dedupe/duplicates.parquet' WHERE kind = '{kind}'",
    )
    return {ordered(number_of[a], number_of[b]) for a, b in rows if number_of[a] != number_of[b]}


def score(found: set[tuple[int, int]], truth: exact.Pairs, wanted: set[tuple[int, int]]) -> str:
    hits = len(found & wanted)
    share, wrong = hits / max(len(wanted), 1), len(found - truth.keys())
    return f"{hits} of {len(wanted)} ({share:.2%}), {wrong} under the threshold"


def recall(store: Path) -> None:
    catalog(store, "dedupe")
    skills = exact.read_skills(store)
    bodies, body_of = numbered(
        {skill.skill_id: " ".join(exact.words(skill.body)) for skill in skills}
    )
    vectors = exact.read_vectors(store, [skill.request for skill in skills])
    texts, text_of = numbered(
        {skill.skill_id: skill.request for skill in skills if skill.request in vectors}
    )
    bearers: dict[int, set[int]] = {}
    for skill, text in text_of.items():
        bearers.setdefault(text, set()).add(body_of[skill])
    all_copies = exact.all_copies(bodies, min(THRESHOLDS))
    all_near = exact.all_overlaps([vectors[text] for text in texts], min(THRESHOLDS) - ROUNDING)
    print(
        f"{len(skills)} skills, {len(bodies)} distinct bodies, {len(texts)} distinct descriptions"
    )
    for threshold in THRESHOLDS:
        clusters = []
        for jobs in ("1", "4"):
            forget_pairs(store)
            catalog(store, "dedupe", "--threshold", str(threshold), "--jobs", jobs)
            clusters.append(exact.query(store, "FROM 'STORE/dedupe/clusters.parquet'"))
        copies = {pair: value for pair, value in all_copies.items() if value >= threshold}
        near = {pair: value for pair, value in all_near.items() if value >= threshold - ROUNDING}
        overlaps = {
            (a, b)
            for a, b in exact.within_cap(near)
            if any(x != y and ordered(x, y) not in copies for x in bearers[a] for y in bearers[b])
        }
        found = reported(store, "copy", body_of)
        print(f"{threshold} copies:   {score(found, copies, exact.within_cap(copies))}")
        print(f"{threshold} overlaps: {score(reported(store, 'overlap', text_of), near, overlaps)}")
        print(f"{threshold} the same clusters with 1 and 4 jobs: {clusters[0] == clusters[1]}")


def with_datasketch(bodies: list[str], threshold: float) -> set[tuple[int, int]]:
    """As a careful user would: distinct texts, batched updates, 25 bands of 5, exact checks."""
    from datasketch import MinHash, MinHashLSH

    def runs_of(body: str) -> set[bytes]:
        return {run.encode() for run in exact.runs(exact.words(body))}

    index = MinHashLSH(num_perm=128, params=(25, 5))
    blank = MinHash(num_perm=128)
    sets, pairs = [], set()
    for at, body in enumerate(bodies):
        sets.append(runs_of(body))
        if not sets[at]:
            continue
        signature = blank.copy()
        signature.update_batch(sets[at])
        for other in index.query(signature):
            shared = len(sets[at] & sets[other])
            if shared / (len(sets[at]) + len(sets[other]) - shared) >= threshold:
                pairs.add((other, at))
        index.insert(at, signature)
    return pairs


def datasketch(store: Path) -> Comparison:
    threshold = 0.9
    skills = exact.read_skills(store)
    ran = min(
        (catalog(forget_pairs(store), "dedupe", "--no-semantic") for _ in range(3)),
        key=lambda ran: ran.cpu_seconds,
    )
    distinct, text_of = numbered({skill.skill_id: skill.body for skill in skills})
    started = time.process_time()
    pairs = with_datasketch(distinct, threshold)
    seconds = time.process_time() - started

    bodies, number_of = numbered({text: " ".join(exact.words(text)) for text in distinct})
    body_of = [number_of[text] for text in distinct]
    truth = exact.all_copies(bodies, threshold)
    wanted = exact.within_cap(truth)
    theirs = {ordered(body_of[a], body_of[b]) for a, b in pairs if body_of[a] != body_of[b]}
    ours = reported(store, "copy", {skill: body_of[text] for skill, text in text_of.items()})
    print(f"{len(skills)} skills, {len(distinct)} distinct texts")
    print(f"datasketch, from text in memory: {seconds:.2f} CPU s; {score(theirs, truth, wanted)}")
    print(f"catalog, whole command: {ran.cpu_seconds:.2f} CPU s; {score(ours, truth, wanted)}")
    return Comparison("finding copies", "datasketch", ran.cpu_seconds, seconds)


def embedding(store: Path) -> Comparison:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    import tokenizers

    rows = """SELECT DISTINCT name, description FROM 'STORE/latest/skills.parquet'
        WHERE name || description IS NOT NULL"""
    sample = random.Random(0).sample(sorted(exact.query(store, rows)), EMBEDDED_SAMPLE)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for at, (name, description) in enumerate(sample):
            (work / f"skills/{at}").mkdir(parents=True)
            quoted = [json.dumps(text, ensure_ascii=False) for text in (name, description)]
            head = "name: {}\ndescription: {}".format(*quoted)
            (work / f"skills/{at}/SKILL.md").write_text(f"---\n{head}\n---\n", encoding="utf-8")
        catalog(work / "store", "doctor", "--download", "--model", "all-MiniLM-L6-v2")
        catalog(work / "store", "scan", str(work / "skills"))
        ran = catalog(work / "store", "dedupe")
        stage = next(stage for stage in ran.reply["stages"] if stage["stage"] == "embedding")
        cpu_seconds, cores = stage["cpu_seconds"], stage["cpu_seconds"] / stage["seconds"]
        ours = exact.read_vectors(
            work / "store", [skill.request for skill in exact.read_skills(work / "store")]
        )

    cache = Path(os.environ.get("CATALOG_CACHE_DIR", Path.home() / ".cache/catalog"))
    model = cache / "models/Xenova--all-MiniLM-L6-v2"
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    started = time.process_time()
    session = onnxruntime.InferenceSession(model / "onnx/model.onnx", options)
    tokenizer = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)
    likeness = []
    for text, vector in ours.items():
        ids = np.array([tokenizer.encode(text).ids])
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean = session.run(None, feed)[0][0].mean(axis=0)
        likeness.append(float(mean @ vector / np.linalg.norm(mean)))
    seconds = time.process_time() - started
    print(f"float32, one text at a time: {len(ours) / seconds:.1f} texts per CPU second")
    print(f"catalog: {len(ours) / cpu_seconds:.1f} texts per CPU second, on {cores:.2f} cores")
    print(f"{len(ours)} texts; median cosine of a text's two vectors {np.median(likeness):.3f}")
    return Comparison("embedding", "float32 ONNX Runtime", cpu_seconds, seconds)


def crowd(folder: Path) -> None:
    for name, family in {"unrelated": 0, "one-template": 10_000}.items():
        registry, store = folder / name, folder / f"{name}-store"
        if not store.exists():
            dedupe_corpus.generate(registry, 10_000, words=1200, family=family)
            catalog(store, "scan", str(registry))
        ran = catalog(forget_pairs(store), "dedupe", "--no-semantic")
        print(f"{name}: {ran}; {ran.reply['copy_clusters']} clusters")


def main() -> None:
    benchmarks: dict[str, Callable[[Path], object]] = {
        "recall": recall,
        "datasketch": datasketch,
        "embedding": embedding,
        "crowd": crowd,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("path", type=Path)
    args = parser.parse_args()
    benchmarks[args.benchmark](args.path)


if __name__ == "__main__":
    main()
