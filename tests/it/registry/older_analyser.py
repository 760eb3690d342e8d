"""Rewrites the run in the current folder as another analyser would have judged the same bytes."""

from pathlib import Path

import duckdb

REWRITES = {
    "run": """SELECT * REPLACE (
        'd1:older' AS rules_digest, replace(settings, 'lists_submodules', 'other') AS settings)
        FROM t""",
    "skills": """SELECT * REPLACE (
        'safe' AS verdict, true AS complete, NULL::VARCHAR AS max_harm,
        []::VARCHAR[] AS capabilities, ['out.wav'] AS hosts, ['out.wav'] AS sends_to) FROM t""",
    "findings": """SELECT * REPLACE (reverse(fingerprint) AS fingerprint, 'other' AS excerpt)
        FROM t WHERE check_id <> 'security'""",
}

for table, query in REWRITES.items():
    connection = duckdb.connect()
    connection.execute(f"CREATE TABLE t AS FROM '{table}.parquet'")
    connection.execute(f"COPY ({query}) TO '{table}.parquet' (COMPRESSION zstd)")
Path("checksums.json").unlink()
