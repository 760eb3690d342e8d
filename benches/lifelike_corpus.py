"""Grows a real registry into a larger one of the same make, the same on every run.

    python3 benches/lifelike_corpus.py REGISTRY OUT_DIR N

The real skills are written again and again, in editions. Within an edition they keep their sizes,
code, other files, findings and copies. Between editions the words of prose lines are in another
order, and half of each name and description is another skill's, so editions are no copies of each
other. The other files are hard links, so OUT_DIR must be on the registry's file system.
"""

import argparse
import itertools
import json
import os
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---\n", re.DOTALL)
FIELD = re.compile(r"^(name|description):[ >|+-]*(.*(?:\n[ \t].*)*)\n?", re.MULTILINE)
# As in a real registry of 61,452 skills, which has 44,237 distinct descriptions.
DISTINCT_SHARE = 0.72
PER_FOLDER = 1000


@dataclass
class Mould:
    folder: Path
    files: list[str]
    name: str
    description: str
    other_fields: str
    body: str


def read_moulds(registry: Path) -> Iterator[Mould]:
    """The skills that have a name and a description, and no skill inside them."""
    for path in sorted(registry.rglob("SKILL.md")):
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        head = FRONT_MATTER.match(text)
        found = FIELD.findall(head[1]) if head else []
        fields = {key: " ".join(value.split()).strip("\"'") for key, value in found}
        if not head or not fields.get("name") or not fields.get("description"):
            continue
        inside = (file for file in path.parent.rglob("*") if file != path and file.is_file())
        files = sorted(str(file.relative_to(path.parent)) for file in inside)
        if not any(file.lower().endswith("skill.md") for file in files):
            rest, body = FIELD.sub("", head[1] + "\n"), text[head.end() :]
            yield Mould(path.parent, files, fields["name"], fields["description"], rest, body)


def with_fewer_repeats(moulds: list[Mould]) -> list[Mould]:
    firsts = {(mould.name, mould.description): at for at, mould in enumerate(moulds)}
    repeats = sorted(set(range(len(moulds))) - set(firsts.values()))
    wanted = min(len(repeats), int(len(firsts) / DISTINCT_SHARE) - len(firsts))
    return [
        moulds[at] for at in sorted([*firsts.values(), *random.Random(0).sample(repeats, wanted)])
    ]


def crossed(own: str, other: str, separator: str) -> str:
    first, second = own.split(separator), other.split(separator)
    return separator.join(first[: (len(first) + 1) // 2] + second[len(second) // 2 :])


def reordered(body: str, stride: int) -> str:
    lines, is_code = [], False
    for line in body.split("\n"):
        is_code ^= line.lstrip().startswith("```")
        words = [] if is_code or "`" in line else line.split(" ")
        dealt = (word for start in range(1, stride + 1) for word in words[start::stride])
        lines.append(" ".join([words[0], *dealt]) if words else line)
    return "\n".join(lines)


def generate(registry: Path, out: Path, count: int) -> None:
    moulds = with_fewer_repeats(list(read_moulds(registry)))
    editions = ((edition, mould) for edition in itertools.count() for mould in moulds)
    for number, (edition, mould) in zip(range(count), editions, strict=False):
        name, description = mould.name, mould.description
        if edition:
            other = random.Random(f"{edition} {name} {description}").choice(moulds)
            name = crossed(name, other.name, "-")
            description = crossed(description, other.description, " ")
        folder = out / f"{number // PER_FOLDER:04}/{number}" / re.sub(r"[^\w-]", "-", name)[:64]
        for file in mould.files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            os.link(mould.folder / file, folder / file)
        folder.mkdir(parents=True, exist_ok=True)
        quoted = [json.dumps(text, ensure_ascii=False) for text in (name, description)]
        head = "---\nname: {}\ndescription: {}\n{}---\n".format(*quoted, mould.other_fields)
        (folder / "SKILL.md").write_text(
            head + reordered(mould.body, edition + 1), encoding="utf-8"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="Grow a real registry into a larger one.")
    parser.add_argument("registry", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("count", type=int)
    args = parser.parse_args()
    generate(args.registry, args.out, args.count)


if __name__ == "__main__":
    main()
