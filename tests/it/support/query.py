"""Runs one query over the store in the current folder and prints its rows as JSON."""

import json
import sys
from pathlib import Path

import duckdb

connection = duckdb.connect(config={"autoinstall_known_extensions": False})
connection.execute(Path("views.sql").read_text(encoding="utf-8"))
print(json.dumps(connection.execute(sys.argv[1]).fetchall(), default=str))
