"""Writes N synthetic skills with planted copies, the same on every run.

    python3 benches/dedupe_corpus.py OUT_DIR N [--words 600] [--family 0]

Of every twenty skills one is an identical copy and one an edited copy of an earlier skill.
OUT_DIR/planted.tsv lists each copy's folder, its original's, and its kind.
"""

import argparse
import itertools
import random
from pathlib import Path

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
WORDS = [
    "".join(parts) for size in (1, 2, 3) for parts in itertools.product(SYLLABLES, repeat=size)
][:30_000]
# Zipf's law, as in real text.
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
# Two random bytes pick from these, which is several times as quick as a weighted draw.
DRAWS = random.Random(0).choices(WORDS, cum_weights=WEIGHTS, k=1 << 16)
VERBS = [
    "Sorts",
    "Merges",
    "Checks",
    "Converts",
    "Draws",
    "Finds",
    "Counts",
    "Cleans",
    "Plans",
    "Sends",
]
THINGS = [
    "tables",
    "images",
    "invoices",
    "logs",
    "slides",
    "tests",
    "maps",
    "songs",
    "contracts",
    "recipes",
]
WORDS_PER_LINE = 12
PER_FOLDER = 1000


def lines_of(seed: int, words: int) -> list[str]:
    dice = random.Random(seed)
    draws = memoryview(dice.randbytes(2 * dice.randint(words // 2, words * 3 // 2))).cast("H")
    text = [DRAWS[draw] for draw in draws]
    return [
        " ".join(text[at : at + WORDS_PER_LINE]) + "." for at in range(0, len(text), WORDS_PER_LINE)
    ]


def skill_md(number: int, lines: list[str]) -> str:
    dice = random.Random(-number)
    topic = " ".join(dice.sample(WORDS, 6))
    description = f"{dice.choice(VERBS)} {dice.choice(THINGS)}. Use when the task is about {topic}."
    head = f"---\nname: skill-{number}\ndescription: {description}\nlicense: MIT\n---\n# Steps\n\n"
    return head + "\n".join(lines) + "\n"


def folder_of(number: int, name_number: int) -> str:
    return f"{number // PER_FOLDER:04}/{number}/skill-{name_number}"


def generate(
    out: Path, count: int, words: int = 600, family: int = 0
) -> list[tuple[str, str, str]]:
    """The last `family` skills are one template with a line of their own each."""
    planted = []
    for number in range(count):
        # A number that ends in 0 is never a copy itself.
        original = random.Random(number).randrange(0, number + 1, 10)
        kind = None if number >= count - family else {7: "identical", 13: "copy"}.get(number % 20)
        lines = lines_of(count if number >= count - family else original if kind else number, words)
        if kind == "copy":
            lines[len(lines) // 2] += " Then check."
        elif number >= count - family:
            lines.append(lines_of(number, WORDS_PER_LINE)[0])
        name_number = original if kind == "identical" else number
        folder = folder_of(number, name_number)
        (out / folder).mkdir(parents=True, exist_ok=True)
        (out / folder / "SKILL.md").write_text(skill_md(name_number, lines), encoding="utf-8")
        if kind:
            planted.append((folder, folder_of(original, original), kind))
    (out / "planted.tsv").write_text(
        "".join("\t".join(row) + "\n" for row in planted), encoding="utf-8"
    )
    return planted


def main() -> None:
    parser = argparse.ArgumentParser(description="Write synthetic skills with planted copies.")
    parser.add_argument("out", type=Path)
    parser.add_argument("count", type=int)
    parser.add_argument("--words", type=int, default=600, help="the mean length of a body")
    parser.add_argument("--family", type=int, default=0, help="how many come from one template")
    args = parser.parse_args()
    print(f"{len(generate(args.out, args.count, args.words, args.family))} planted copies")


if __name__ == "__main__":
    main()
