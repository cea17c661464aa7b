"""Three ways to sum every byte of a file."""

import mmap


def read_all(file: str) -> int:
    with open(file, "rb") as source:
        return sum(memoryview(source.read()))


def mapped(file: str) -> int:
    with open(file, "rb") as source, mmap.mmap(source.fileno(), 0, prot=mmap.PROT_READ) as mapping:
        return sum(memoryview(mapping))


def chunked(file: str, block: int) -> int:
    total = 0
    buffer = memoryview(bytearray(block))
    with open(file, "rb", buffering=0) as source:
        while count := source.readinto(buffer):
            total += sum(buffer[:count])
    return total
