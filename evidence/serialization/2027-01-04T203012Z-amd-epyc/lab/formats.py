"""Stores the rows of a CSV file in three formats, and loads them again."""

import csv
import json
import marshal
import pickle
import sys
from pathlib import Path
from typing import Any


def load_json(file: str) -> Any:
    return json.loads(Path(file).read_bytes())


def load_pickle(file: str) -> Any:
    return pickle.loads(Path(file).read_bytes())


def load_marshal(file: str) -> Any:
    return marshal.loads(Path(file).read_bytes())


def typed(cell: str) -> Any:
    for number in (int, float):
        try:
            return number(cell)
        except ValueError:
            pass
    return cell


def store(kind: str, file: str, out: str) -> None:
    with open(file, newline="") as source:
        rows = [{name: typed(cell or "") for name, cell in row.items()} for row in csv.DictReader(source)]
    encoded = {"json": json.dumps(rows).encode(), "pickle": pickle.dumps(rows), "marshal": marshal.dumps(rows)}
    Path(out).write_bytes(encoded[kind])


if __name__ == "__main__":
    store(*sys.argv[1:])
