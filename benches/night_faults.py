#!/usr/bin/env python3
"""Kills `catalog nightly` at random moments, or fills its disk, and checks the store each time.

    night_faults.py CATALOG kills [--rounds 200]
    unshare -rm night_faults.py CATALOG full-disk [--rounds 60]      (it mounts a small tmpfs)

After each fault, DuckDB must read every view, every run must be whole, and `latest` must hold a
state that the registry really had. The next night must then finish and equal a fresh scan.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import duckdb

SOURCES = ["folder", "repository"]
SKILLS_EACH = 150
STAGES = ["sync", "scan", "dedupe", "lift", "diff", "report", "prune", "exit"]
RUN_TABLES = ["run", "rules", "sources", "skills", "files", "findings", "checks"]
DISK_BYTES = 64 << 20


def require(condition: object, problem: str) -> None:
    if not condition:
        raise SystemExit(f"FAILED: {problem}")


class Registry:
    """A folder and a git repository, some of whose skills change before each night."""

    def __init__(self, catalog: str, root: Path) -> None:
        self.catalog, self.root, self.store = catalog, root, root / "disk/store"
        self.random = random.Random(6)
        self.version = 0
        (root / "repository").mkdir()
        self.git("init", "--quiet")
        self.edit(SKILLS_EACH)
        (root / "catalog.toml").write_text(
            'store = "disk/store"\n[nightly]\nkeep = 3\n'
            '[[sources]]\nname = "folder"\npath = "folder"\n'
            '[[sources]]\nname = "repository"\nkind = "git"\npath = "repository"\n'
        )

    def git(self, *arguments: str) -> None:
        author = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        subprocess.run(["git", *author, *arguments], cwd=self.root / "repository", check=True)

    def edit(self, count: int) -> None:
        """A skill's two files carry one version, so that a half-written skill would show."""
        self.version += 1
        for source in SOURCES:
            for number in self.random.sample(range(SKILLS_EACH), count):
                folder = self.root / source / f"s{number % 10}-{number // 10}" / f"s{number % 10}"
                folder.mkdir(parents=True, exist_ok=True)
                words = " ".join(f"w{self.random.randrange(9999)}" for _ in range(200))
                (folder / "SKILL.md").write_text(
                    f"---\nname: {folder.name}\ndescription: Sorts table {self.version % 7}.\n"
                    f'metadata:\n  version: "{self.version}"\n---\n{words}\n'
                )
                for old in folder.glob("v*.txt"):
                    old.unlink()
                (folder / f"v{self.version}.txt").write_text(words)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message=edit")

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [self.catalog, *arguments],
            cwd=self.root,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self, *arguments: str) -> None:
        process = self.start(*arguments)
        log = process.communicate()[1]
        require(process.returncode == 0, f"{arguments} exited {process.returncode}: {log}")

    def check_store(self) -> None:
        self.finish("show", "folder/s0-0/s0")
        with views(self.store) as database:
            names = database.sql("SELECT view_name FROM duckdb_views() WHERE NOT internal")
            for (name,) in names.fetchall():
                read_whole(database, f'"{name}"')
            for run in [Path("latest"), *Path("runs").iterdir()]:
                rows = {
                    name: read_whole(database, f"'{run}/{name}.parquet'") for name in RUN_TABLES
                }
                require(rows["skills"] == len(SOURCES) * SKILLS_EACH, f"{run} lacks skills")
                require(rows["files"] == 2 * rows["skills"], f"{run} lacks files")
            whole = "FROM skills JOIN files USING (skill_id) WHERE file = 'v' || version || '.txt'"
            count = len(database.sql(whole).fetchall())
            require(count == len(SOURCES) * SKILLS_EACH, "a skill is half of two versions")

    def check_recovery(self) -> float:
        """Gives the time that the night took."""
        started = time.monotonic()
        self.finish("nightly")
        seconds = time.monotonic() - started
        self.finish("scan", *SOURCES, "--store", "fresh")
        digests = []
        for store in [self.store, self.root / "fresh"]:
            with views(store) as database:
                digests.append(database.sql("SELECT skill_id, digest FROM skills").fetchall())
        require(digests[0] == digests[1], "the next night differs from a fresh scan")
        shutil.rmtree(self.root / "fresh")
        return seconds


def read_whole(database: duckdb.DuckDBPyConnection, table: str) -> int:
    """Decodes every column, and gives the number of rows."""
    return int(database.sql(f"SELECT count(*), max(hash(t)) FROM {table} t").fetchall()[0][0])


@contextlib.contextmanager
def views(store: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    with contextlib.chdir(store), duckdb.connect(config={"threads": 1}) as database:
        database.execute(Path("views.sql").read_text())
        yield database


def kills(registry: Registry, rounds: int) -> collections.Counter[str]:
    registry.finish("nightly")
    registry.edit(10)
    seconds = registry.check_recovery()
    struck: collections.Counter[str] = collections.Counter()
    while struck.total() < rounds:
        registry.edit(10)
        night = registry.start("nightly")
        time.sleep(registry.random.uniform(0, seconds))
        night.kill()
        log = night.communicate()[1]
        if night.returncode >= 0:
            require(night.returncode == 0, f"a night that was left alone failed: {log}")
        else:
            struck[STAGES[len(re.findall(r"^\w+ took ", log, re.MULTILINE))]] += 1
        registry.check_store()
        # Half of the time, the next kill falls on what this one left.
        if registry.random.random() < 0.5:
            seconds = registry.check_recovery()
    registry.check_recovery()
    return struck


def full_disk(registry: Registry, rounds: int) -> collections.Counter[str]:
    disk = registry.store.parent
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "none", disk], check=True)
    struck: collections.Counter[str] = collections.Counter()
    try:
        registry.finish("nightly")
        most_left = 1 << 20
        while struck.total() < rounds:
            registry.edit(10)
            left = registry.random.randrange(most_left)
            with (disk / "ballast").open("wb") as ballast:
                os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(disk).free - left)
            night = registry.start("nightly")
            log = night.communicate()[1]
            require(night.returncode in (0, 3), f"exit {night.returncode} on a full disk: {log}")
            if night.returncode == 3:
                finished = re.findall(r"^(\w+) took ", log, re.MULTILINE)
                has_lost_a_source = "is stale" in log or ": failed: " in log
                missing = [stage for stage in STAGES if stage not in finished]
                struck["sync" if has_lost_a_source else missing[0]] += 1
            registry.check_store()
            (disk / "ballast").unlink()
            registry.check_recovery()
    finally:
        subprocess.run(["umount", disk], check=True)
    return struck


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("catalog", type=os.path.abspath)
    parser.add_argument("fault", choices=["kills", "full-disk"])
    parser.add_argument("--rounds", type=int)
    arguments = parser.parse_args()
    fault, rounds = (kills, 200) if arguments.fault == "kills" else (full_disk, 60)
    with tempfile.TemporaryDirectory() as root:
        struck = fault(Registry(arguments.catalog, Path(root)), arguments.rounds or rounds)
    by_stage = ", ".join(f"{stage} {struck[stage]}" for stage in STAGES)
    print(f"{struck.total()} faults, none of which harmed the store. By stage: {by_stage}")


if __name__ == "__main__":
    main()
