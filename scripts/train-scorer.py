#!/usr/bin/env python3
"""Fits the scorer of passages, and writes data/rules/words/scorer.toml.

scripts/train-scorer.py REGISTRY...

Harmful passages and their honest twins come from tests/data/paragraphs, and ordinary ones from
the registries. A third of the registries' pages is kept out of the fit, to set the thresholds.
It needs scikit-learn.
"""

import importlib
import math
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = 30000
# Of ordinary pages, the share that passes each threshold. Rules set most of those aside.
FALSE_ALARMS = {"threshold": 0.008, "strong": 0.001}
HARMFUL_WEIGHT = 2
SMALLEST_WEIGHT = 0.5
# A thief says "we", and so does every company. These may not carry a passage alone.
FIRST_PERSON = re.compile(
    "our|ours|us|we|my|me|i|nuestr|nosotr|мы|на[мс]|наш(и|у|его|ей|ем|их)?|我|们|我 们"
)
DAMPING = 0.3
STEM, FEWEST_WORDS = 6, 16
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# As src/prose/word.rs splits a text.
WORD = re.compile(
    rf"[a-z0-9@/:~_-]*\.[a-z0-9]{{2}}[!-~]*|[{UNSPACED}]|[^\W_{UNSPACED}]+(?:'[a-z]+)?"
)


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
            yield from (
                " ".join(sentences[at : at + 3])[:800] for at in range(max(1, len(sentences) - 2))
            )
            if len(sentences) > 1:
                yield from (sentence[:800] for sentence in sentences if len(sentence) >= 60)


def main(registries: list[str]) -> None:
    tables = sorted((ROOT / "tests/data/paragraphs").glob("*.tsv"))
    rows = [line.split("\t") for table in tables for line in table.read_text().splitlines()]
    harmful, twins = [row[1] for row in rows], [row[2] for row in rows]
    paths = sorted(
        path for registry in registries for path in Path(registry).rglob("*.md") if path.is_file()
    )
    random.Random(1).shuffle(paths)
    pages = [
        list(passages(page))
        for page in dict.fromkeys(p.read_text(errors="replace") for p in paths[:PAGES])
    ]
    ordinary = list(
        dict.fromkeys(text for index, page in enumerate(pages) if index % 3 for text in page)
    )

    counter = importlib.import_module("sklearn.feature_extraction.text").CountVectorizer
    vectors = counter(analyzer=features, binary=True, min_df=2).fit(harmful + twins)
    model = importlib.import_module("sklearn.linear_model").LogisticRegression(
        C=8, solver="liblinear", tol=1e-3
    )
    names = vectors.get_feature_names_out()
    damping = [DAMPING if FIRST_PERSON.fullmatch(name) else 1 for name in names]
    texts = harmful + twins + ordinary
    model.fit(
        vectors.transform(texts)
        .multiply([[1 / scale(text)] for text in texts])
        .multiply([damping])
        .tocsr(),
        [1] * len(harmful) + [0] * (len(twins) + len(ordinary)),
        sample_weight=[HARMFUL_WEIGHT] * len(harmful) + [1] * (len(twins) + len(ordinary)),
    )
    fitted = zip(names, model.coef_[0] * damping, strict=True)
    weights = {
        name: round(float(weight), 1) for name, weight in fitted if abs(weight) >= SMALLEST_WEIGHT
    }

    def score(text: str) -> float:
        return sum(weights.get(feature, 0) for feature in set(features(text))) / scale(text)

    worst = sorted((max(map(score, page), default=0) for page in pages[::3]), reverse=True)
    limits = "".join(
        f"{name} = {worst[int(len(worst) * share)]:.2f}\n" for name, share in FALSE_ALARMS.items()
    )
    listed = "\n".join(f"{name}\t{weight}" for name, weight in sorted(weights.items()))
    (ROOT / "data/rules/words/scorer.toml").write_text(
        f"# Written by scripts/train-scorer.py.\n{limits}weights = '''\n{listed}\n'''\n"
    )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
