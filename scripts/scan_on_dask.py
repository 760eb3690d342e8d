#!/usr/bin/env python3
"""Scan a registry in shards on a Dask cluster, then merge the shards into one store.

With --dedupe, the search for duplicates then runs in shards too, on the merged store.
With no path, the shards scan what `catalog sync` has mirrored into that store.
Dask does the scheduling and the retries. Every worker must see the catalog binary, the paths and
the work folder at the same place. Exits as catalog does: 2 for wrong usage, 3 if unfinished.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from distributed import Client, LocalCluster, as_completed

WRONG_USAGE = 2
UNFINISHED = 3


def run_shard(command: list[str], folder: str) -> str | None:
    """Runs on a worker. Raises what a retry may cure, and returns the message of what it cannot.

    A killed worker may leave its scan running. The retry then waits for the store's lock, and a
    run is published whole or not at all, so both attempts can share one store and its cache. So is
    a share of the pairs.
    """
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode == WRONG_USAGE:
        return done.stderr.strip()
    if done.returncode != 0:
        raise RuntimeError(f"exit code {done.returncode}: {done.stderr.strip()}")
    return None


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", metavar="[NAME=]PATH", help="default: the mirror")
    parser.add_argument(
        "--store", type=Path, default=Path("catalog-store"), help="the merged store"
    )
    parser.add_argument("--work", type=Path, help="the shards' stores (default: STORE-shards)")
    parser.add_argument("--shards", type=positive, default=8)
    parser.add_argument("--scheduler", help="a Dask scheduler (default: a cluster on loopback)")
    parser.add_argument("--workers", type=positive, default=2, help="of the cluster on loopback")
    parser.add_argument("--jobs", type=positive, default=1, help="threads for each shard")
    parser.add_argument("--retries", type=int, default=2, help="for each shard")
    parser.add_argument("--embed", action="store_true", help="each shard embeds its share too")
    parser.add_argument("--dedupe", action="store_true", help="then find duplicates, in shards")
    parser.add_argument("--config", type=Path, help="catalog.toml, for the policy and [dedupe]")
    parser.add_argument("--catalog", default="catalog", help="the binary")
    arguments = parser.parse_args()
    binary = shutil.which(arguments.catalog)
    if binary is None:
        parser.error(f"{arguments.catalog} was not found; name the binary with --catalog")
    arguments.catalog = os.path.abspath(binary)
    return arguments


def connect(stack: ExitStack, scheduler: str | None, workers: int) -> Client:
    if scheduler is None:
        cluster = LocalCluster(  # type: ignore[no-untyped-call]
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        )
        scheduler = stack.enter_context(cluster).scheduler_address
    client: Client = stack.enter_context(Client(scheduler))  # type: ignore[no-untyped-call]
    return client


def run_all(client: Client, commands: list[list[str]], retries: int) -> int:
    futures = {
        client.submit(run_shard, command, os.getcwd(), pure=False, retries=retries): index
        for index, command in enumerate(commands, start=1)
    }
    for future in as_completed(futures):  # type: ignore[no-untyped-call]
        shard = f"{commands[0][1]} of shard {futures[future]}/{len(commands)}"
        try:
            refusal = future.result()
        except Exception as error:  # The command's own failure, or Dask giving up on its workers.
            print(f"{shard} failed: {error}", file=sys.stderr)
            return UNFINISHED
        if refusal is not None:
            print(f"{shard}: {refusal}", file=sys.stderr)
            return WRONG_USAGE
        print(f"{shard} done", file=sys.stderr)
    return 0


def main() -> int:
    arguments = parse_arguments()
    count = arguments.shards
    work = arguments.work or Path(f"{arguments.store}-shards")
    stores = [str(work / f"{index}-of-{count}") for index in range(1, count + 1)]
    config = ["--config", str(arguments.config)] if arguments.config else []
    # Two runs are kept, so that a late first attempt cannot remove the one being merged.
    scan = [arguments.catalog, "scan", *config, "--keep", "2", "--jobs", str(arguments.jobs)]
    scan += ["--embed"] if arguments.embed else []
    scan += [] if arguments.paths else ["--mirror", str(arguments.store)]
    scans = [
        [*scan, "--shard", f"{index}/{count}", "--store", store, "--", *arguments.paths]
        for index, store in enumerate(stores, start=1)
    ]
    whole = [*config, "--store", str(arguments.store)]
    merge = [arguments.catalog, "merge", *whole, "--", *stores]
    dedupe = [arguments.catalog, "dedupe", *whole]
    shares = [
        [*dedupe, "--jobs", str(arguments.jobs), "--shard", f"{index}/{count}"]
        for index in range(1, count + 1)
    ]
    steps = [(scans, merge), (shares, dedupe)] if arguments.dedupe else [(scans, merge)]
    with ExitStack() as stack:
        try:
            client = connect(stack, arguments.scheduler, arguments.workers)
        except OSError as error:
            print(f"the cluster cannot be reached: {error}", file=sys.stderr)
            return UNFINISHED
        for shards, join in steps:
            status = run_all(client, shards, arguments.retries)
            status = status or subprocess.run(join, check=False).returncode
            if status != 0:
                return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
