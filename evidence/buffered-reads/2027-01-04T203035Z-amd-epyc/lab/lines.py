"""Counts the lines of a file through Python's own buffer."""


def buffered(file: str, block: int) -> int:
    total = 0
    with open(file, "rb") as source:
        while piece := source.read(block):
            total += piece.count(b"\n")
    return total
