"""Functions from about 100 ns to about 100 ms, and one with nothing in it."""

import gc
import json

PIECES = [b"%8d" % number for number in range(1000)]
NUMBERS = [number * 7919 % 10007 for number in range(10_000)]
DOCUMENT = json.dumps([{"id": number, "name": f"row {number}", "tags": [1, 2]} for number in range(10_000)])

# A full collection walks every object in the process, and pyperf's own modules would add a sixth to `parse`.
gc.freeze()


def empty() -> None:
    pass


def swap() -> str:
    return "a short text".replace("short", "long").upper()


def join() -> int:
    return len(b"".join(PIECES))


def append() -> int:
    whole = bytearray()
    for piece in PIECES:
        whole += piece
    return len(bytes(whole))


def sort() -> int:
    return sorted(NUMBERS)[5000]


def parse() -> int:
    return len(json.loads(DOCUMENT))


def primes() -> int:
    return sum(all(number % factor for factor in range(2, int(number**0.5) + 1)) for number in range(2, 90_000))
