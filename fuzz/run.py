#!/usr/bin/env python3
"""Fuzzes each parser with cargo-fuzz, on stable Rust, and prints a table of the runs.

Corpora, logs and failing inputs go to target/fuzz. To run one of those again:
target/fuzz/*/release/TARGET FILE
"""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGETS = sorted(path.stem for path in (HERE / "targets").glob("*.rs"))
# In the order of the kinds of file in targets/markdown.rs.
ENDINGS = ["SKILL.md", ".md", ".sh", ".py", ".js", ".json"]


def rule_examples() -> Iterator[bytes]:
    """Each file in the rules' examples, after the byte that gives its kind."""
    for path in sorted((HERE.parent / "data/rules").rglob("*.toml")):
        for rule in tomllib.loads(path.read_text()).get("rule", []):
            for example in rule.get("flags", []) + rule.get("passes", []):
                files = example if isinstance(example, dict) else {"a.md": example}
                for name, text in files.items():
                    kind = next((at for at, end in enumerate(ENDINGS) if name.endswith(end)), 1)
                    yield bytes([kind]) + text.encode()


def seed(target: str, corpus: Path) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    for path in (HERE / "seeds" / target).glob("*"):
        shutil.copy(path, corpus)
    if target in ("markdown", "decoders"):
        for number, example in enumerate(rule_examples()):
            (corpus / f"example-{number}").write_bytes(example)


def build(out: Path) -> None:
    command = "cargo fuzz build --fuzz-dir .package --sanitizer none --codegen-units 16"
    settings = {"CARGO_TARGET_DIR": str(out), "RUSTFLAGS": "-Cdebuginfo=0"}
    subprocess.run(command.split(), cwd=HERE, env=os.environ | settings, check=True)


def children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def fuzz(target: str, seconds: int, out: Path) -> bool:
    corpus, log = out / "corpus" / target, out / f"{target}.log"
    seed(target, corpus)
    flags = f"-max_total_time={seconds} -timeout=10 -print_final_stats=1".split()
    command = [str(next(out.glob(f"*/release/{target}"))), str(corpus), *flags]
    before = children_cpu()
    with log.open("w") as file:
        status = subprocess.run(
            [*command, f"-artifact_prefix={out}/{target}-"], stderr=file, check=False
        )
    runs = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))
    result = "passed" if status.returncode == 0 else f"failed: see {log}"
    print(
        f"| `{target}` | {children_cpu() - before:.0f} | {sum(map(int, runs)):,} | {result} |",
        flush=True,
    )
    return status.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS, help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--out", type=Path, default=HERE.parent / "target/fuzz")
    parser.add_argument("--no-build", action="store_true")
    args = parser.parse_args()
    out = args.out.resolve()
    if not args.no_build:
        build(out)
    print("| target | CPU seconds | inputs | result |\n|---|--:|--:|---|", flush=True)
    passed = [fuzz(target, args.seconds, out) for target in args.targets]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
