"""Adds rows to a filled SQLite database, each in a transaction of its own."""

import sqlite3
import sys

FILLED = 100_000
ADDED = 50
INSERT = "INSERT INTO events (body) VALUES (?)"


def setup(file: str, mode: str) -> sqlite3.Connection:
    database = sqlite3.connect(file, isolation_level=None)
    if database.execute(f"PRAGMA journal_mode = {mode}").fetchone() != (mode,):
        raise RuntimeError(f"SQLite cannot use journal mode {mode} here")
    database.execute("PRAGMA synchronous = FULL")
    return database


def insert(state: sqlite3.Connection, metrics: dict[str, float]) -> int:
    """Closing is timed too: it is when a write-ahead log is copied into the database."""
    for number in range(ADDED):
        state.execute(INSERT, (f"added event {number}",))
    last: int = state.execute("SELECT max(id) FROM events").fetchone()[0]
    state.close()
    metrics["rows"] = ADDED
    return last


def fill(out: str) -> None:
    database = sqlite3.connect(out)
    with database:
        database.execute("CREATE TABLE events (id INTEGER PRIMARY KEY, body TEXT)")
        database.executemany(INSERT, ((f"earlier event {number}",) for number in range(FILLED)))
    database.close()


if __name__ == "__main__":
    fill(sys.argv[1])
