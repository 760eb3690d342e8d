"""Duplicates by comparing all pairs, from their definitions and with no code of catalog's."""

# The packages of requirements.txt are not among those that the checks install.
# mypy: disable-error-code="import-not-found, import-untyped"

import json
import re
import struct
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import blake3
import duckdb
import numpy as np
import scipy.sparse

WIDE = "\u1100-\u11ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
WIDE += "\uac00-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff"
WORD = re.compile(f"[^\\W_{WIDE}]+|(?=\\w)[{WIDE}]")
FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n.*?^---[ \t]*$", re.DOTALL | re.MULTILINE)
ROWS_AT_A_TIME = 512

Pairs = dict[tuple[int, int], float]


@dataclass
class Skill:
    skill_id: str
    body: str
    request: str


def query(store: Path, sql: str) -> list[Any]:
    """`STORE` in the query stands for the store's folder."""
    rows: list[Any] = duckdb.execute(sql.replace("STORE", str(store).replace("'", "''"))).fetchall()
    return rows


def read_packs(folder: Path) -> dict[bytes, bytes]:
    values = {}
    for path in sorted(folder.glob("*.pack")):
        pack = path.read_bytes()
        (count,) = struct.unpack("<Q", pack[-16:-8])
        for key, offset, length, _ in struct.iter_unpack("<32sQII", pack[-16 - 48 * count : -16]):
            values[key] = pack[offset : offset + length]
    return values


def read_skills(store: Path) -> list[Skill]:
    content = read_packs(store / "content")
    columns = """skill_id, coalesce(name, parse_filename(skill_id)), coalesce(description, ''),
        skill_md_digest"""
    skills = []
    for skill_id, name, description, digest in query(
        store, f"SELECT {columns} FROM 'STORE/latest/skills.parquet'"
    ):
        raw = content[bytes.fromhex(digest[3:])] if digest else b""
        text = raw.decode(
            "utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace"
        )
        skills.append(
            Skill(
                skill_id,
                FRONT_MATTER.sub("", re.sub("\r\n?", "\n", text)),
                f"{name}: {description}",
            )
        )
    return skills


def vector_dir(store: Path) -> Path:
    model: str = json.loads((store / "index/model.json").read_text())["id"]
    return store / "cache/vectors" / model


def write_vectors(folder: Path, texts: list[str], vectors: Any) -> None:
    folder.mkdir(parents=True)
    size = vectors[0].nbytes
    with (folder / "00000000.pack").open("wb") as pack:
        vectors.astype("<f4", copy=False).tofile(pack)
        for at, (text, vector) in enumerate(zip(texts, vectors, strict=True)):
            key = blake3.blake3(text.encode()).digest()
            pack.write(struct.pack("<32sQII", key, at * size, size, zlib.crc32(vector)))
        pack.write(struct.pack("<Q8s", len(texts), b"catpack1"))


def read_kept_pairs(path: Path) -> tuple[list[bytes], set[tuple[int, int]]]:
    """The items' keys, and every pair of items, before copies are taken out of the overlaps."""
    kept = path.read_bytes()
    keys, links = (kept[a:b] for a, b, _ in struct.iter_unpack("=QQQ", kept[-96:-48]))
    pairs = {(min(a, b), max(a, b)) for a, b, _ in struct.iter_unpack("=IId", links)}
    return [key for (key,) in struct.iter_unpack("16s", keys)], pairs


def planted_copies_found(registry: Path, store: Path) -> tuple[int, int]:
    clusters = """SELECT skill_id, cluster_id FROM 'STORE/dedupe/clusters.parquet'
        WHERE level = 'copy'"""
    cluster_of = {skill.partition("/")[2]: cluster for skill, cluster in query(store, clusters)}
    planted = [line.split("\t") for line in (registry / "planted.tsv").read_text().splitlines()]
    return sum(cluster_of.get(a, a) == cluster_of.get(b) for a, b, _ in planted), len(planted)


def read_vectors(store: Path, texts: list[str]) -> dict[str, Any]:
    """The cached vector of each text that has one."""
    cache = read_packs(vector_dir(store))
    keys = {text: blake3.blake3(text.encode()).digest() for text in texts}
    return {text: np.frombuffer(cache[key], "<f4") for text, key in keys.items() if key in cache}


def words(body: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFKC", body).lower())


def runs(text: list[str]) -> Iterator[str]:
    return map(" ".join, zip(text, text[1:], text[2:], text[3:], text[4:], strict=False))


def pairs_from(scores: Any, first_row: int, floor: float) -> Pairs:
    found = zip(*np.nonzero(scores >= floor), strict=True)
    return {
        (int(a) + first_row, int(b)): float(scores[a, b]) for a, b in found if a + first_row < b
    }


def all_copies(texts: list[str], floor: float) -> Pairs:
    """Each text is its words, joined by spaces."""
    sets = [np.unique(np.fromiter(map(hash, runs(text.split())), np.int64)) for text in texts]
    sizes = np.array([len(one) for one in sets])
    _, columns = np.unique(np.concatenate(sets), return_inverse=True)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    matrix = scipy.sparse.csr_matrix((np.ones(len(columns), np.int32), columns, starts))
    flipped = matrix.T.tocsr()
    pairs: Pairs = {}
    for at in range(0, len(texts), ROWS_AT_A_TIME):
        shared = (matrix[at : at + ROWS_AT_A_TIME] @ flipped).toarray()
        union = sizes[at : at + ROWS_AT_A_TIME, None] + sizes - shared
        pairs |= pairs_from(shared / np.maximum(union, 1), at, floor)
    return pairs


def all_overlaps(vectors: list[Any], floor: float) -> Pairs:
    matrix = np.array(vectors, np.float64)
    pairs: Pairs = {}
    for at in range(0, len(matrix), ROWS_AT_A_TIME):
        pairs |= pairs_from(matrix[at : at + ROWS_AT_A_TIME] @ matrix.T, at, floor)
    return pairs


def within_cap(pairs: Pairs, cap: int = 100) -> set[tuple[int, int]]:
    """The pairs that score above all but `cap` of either end's."""
    scores: dict[int, list[float]] = {}
    for pair, score in pairs.items():
        for end in pair:
            scores.setdefault(end, []).append(score)
    cut = {end: sorted(own)[-cap - 1] if len(own) > cap else 0.0 for end, own in scores.items()}
    return {pair for pair, score in pairs.items() if score > min(cut[pair[0]], cut[pair[1]])}
