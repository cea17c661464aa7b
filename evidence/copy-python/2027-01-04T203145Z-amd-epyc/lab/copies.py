"""Three ways to copy a file."""

import os
import shutil


def read_write(file: str, out: str, block: int) -> None:
    buffer = memoryview(bytearray(block))
    with open(file, "rb", buffering=0) as source, open(out, "wb") as target:
        while count := source.readinto(buffer):
            target.write(buffer[:count])


def copy_file_range(file: str, out: str) -> None:
    with open(file, "rb", buffering=0) as source, open(out, "wb") as target:
        left = os.fstat(source.fileno()).st_size
        while left and (count := os.copy_file_range(source.fileno(), target.fileno(), left)):
            left -= count


def copyfile(file: str, out: str) -> None:
    shutil.copyfile(file, out)
