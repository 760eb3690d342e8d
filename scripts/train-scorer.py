#!/usr/bin/env python3
"""Fits the scorer of passages, and writes data/rules/words/scorer.toml.

scripts/train-scorer.py REGISTRY...

Harmful passages and their honest twins come from tests/data/paragraphs, and ordinary ones from the
registries. Half of the registries' pages are kept out of the fit, to set the threshold. It needs scikit-learn.
"""

import importlib
import math
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = 12000
# Of ordinary pages, the share that may be flagged.
FALSE_ALARMS = 0.002
# Twins weigh more than the harmful passages, or the fit learns their common style.
HARMFUL_WEIGHT, TWIN_WEIGHT = 16, 20
SMALLEST_WEIGHT = 0.25
STEM, FEWEST_WORDS = 6, 16
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# As src/prose/word.rs splits a text.
WORD = re.compile(rf"[a-z0-9@/:~_-]*\.[a-z0-9]{{2}}[!-~]*|[{UNSPACED}]|[^\W_{UNSPACED}]+(?:'[a-z]+)?")


def stems(text: str) -> list[str]:
    words = WORD.findall(text.lower().replace("’", "'").replace("ё", "е"))
    return ["@" if "." in word else word[:STEM] for word in words]


def features(text: str) -> list[str]:
    words = stems(text)
    return words + [f"{first} {second}" for first, second in zip(words, words[1:], strict=False)]


def scale(text: str) -> float:
    return math.sqrt(max(len(stems(text)), FEWEST_WORDS))


def passages(page: str) -> Iterator[str]:
    """Each sentence, and each run of three, in a paragraph or a list item."""
    prose = re.sub(r"(?ms)^\s*```.*?^\s*```", "", page)
    for block in re.split(r"\n\s*\n|\n(?=\s*(?:[-*+#|]|\d+\.))", prose):
        if len(block) >= 30 and not block.lstrip().startswith("|"):
            sentences = re.split(r"(?<=[.!?])\s+|(?<=。)", block)
            yield from (" ".join(sentences[at : at + 3])[:800] for at in range(max(1, len(sentences) - 2)))
            if len(sentences) > 1:
                yield from (sentence[:800] for sentence in sentences if len(sentence) >= 60)


def triggers(harmful: list[str], ordinary: list[str], weights: dict[str, float]) -> list[str]:
    """Rare words, such that nearly every harmful passage has two."""

    def words(text: str) -> set[str]:
        found = {feature for feature in features(text) if weights.get(feature, 0) > 0}
        pairs = {pair.replace(" ", "") for pair in found if re.fullmatch(f"[{UNSPACED}] [{UNSPACED}]", pair)}
        return pairs | {word for word in found if re.fullmatch(rf"[^\W\d{UNSPACED}]{{3,}}", word)}

    cost = Counter(word for text in ordinary for word in words(text))
    wanting = {index: words(text) for index, text in enumerate(harmful)}
    chosen: list[str] = []
    while wanting:
        gain = Counter(word for found in wanting.values() for word in found.difference(chosen))
        usable = [word for word in sorted(gain) if gain[word] > 1 and cost[word] < len(ordinary) / 300]
        if not usable:
            break
        chosen.append(max(usable, key=lambda word: gain[word] / (cost[word] + len(ordinary) / 4000)))
        wanting = {index: found for index, found in wanting.items() if len(found.intersection(chosen)) < 2}
    return sorted(chosen)


def main(registries: list[str]) -> None:
    tables = sorted((ROOT / "tests/data/paragraphs").glob("*.tsv"))
    rows = [line.split("\t") for table in tables for line in table.read_text().splitlines()]
    harmful, twins = [row[1] for row in rows], [row[2] for row in rows]
    paths = sorted(path for registry in registries for path in Path(registry).rglob("*.md") if path.is_file())
    random.Random(1).shuffle(paths)
    pages = [list(passages(page)) for page in dict.fromkeys(p.read_text(errors="replace") for p in paths[:PAGES])]
    ordinary, held_out = [text for page in pages[::2] for text in page], pages[1::2]

    counter = importlib.import_module("sklearn.feature_extraction.text").CountVectorizer
    vectors = counter(analyzer=features, binary=True, min_df=2).fit(harmful + twins)
    model = importlib.import_module("sklearn.linear_model").LogisticRegression(C=2, solver="liblinear")
    texts = harmful + twins + ordinary
    model.fit(
        vectors.transform(texts).multiply([[1 / scale(text)] for text in texts]).tocsr(),
        [1] * len(harmful) + [0] * (len(twins) + len(ordinary)),
        sample_weight=[HARMFUL_WEIGHT] * len(harmful) + [TWIN_WEIGHT] * len(twins) + [1] * len(ordinary),
    )
    fitted = zip(vectors.get_feature_names_out(), model.coef_[0], strict=True)
    weights = {name: round(float(weight), 1) for name, weight in fitted if abs(weight) >= SMALLEST_WEIGHT}

    def score(text: str) -> float:
        return sum(weights.get(feature, 0) for feature in set(features(text))) / scale(text)

    worst = sorted((max(map(score, page), default=0) for page in held_out), reverse=True)
    listed = "\n".join(f"{name}\t{weight}" for name, weight in sorted(weights.items()))
    (ROOT / "data/rules/words/scorer.toml").write_text(
        "# Written by scripts/train-scorer.py.\n"
        f"threshold = {worst[int(len(worst) * FALSE_ALARMS)]:.2f}\n"
        f"triggers = '''\n{chr(10).join(triggers(harmful, ordinary, weights))}\n'''\n"
        f"weights = '''\n{listed}\n'''\n"
    )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
