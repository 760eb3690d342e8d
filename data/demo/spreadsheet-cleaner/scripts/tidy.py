#!/usr/bin/env python3
import csv
import sys

if len(sys.argv) != 3:
    sys.exit("usage: tidy.py INPUT OUTPUT")
with open(sys.argv[1], newline="") as source:
    header, *rows = [tuple(cell.strip() for cell in row) for row in csv.reader(source)]
with open(sys.argv[2], "x", newline="") as target:
    names = [name.lower().replace(" ", "_") for name in header]
    csv.writer(target).writerows([names, *dict.fromkeys(rows)])
