"""Takes up the free memory that the allocators kept, so that whatever a call allocates raises resident memory.

Only a process that is never timed imports this. What it takes is not given back.
"""

from __future__ import annotations

import ctypes
import gc
import os
from collections.abc import Callable

KIB = 1024
# pymalloc may hand out the untouched rest of its newest arena, of up to 1 MiB, before the free pools of older ones.
PAST_AN_ARENA = 2048 * KIB
PAST_A_POOL = 128 * KIB
BYTES_BETWEEN_LOOKS = 16 * KIB
# Largest first, since few calls then take up most of it. Each size of pymalloc has blocks that no other can use.
PYMALLOC_SIZES = range(512, 0, -2 * ctypes.sizeof(ctypes.c_void_p))
MALLOC_SIZES = (4096, 1024, 256, 64, 16)


def resident() -> int:
    with open("/proc/self/statm", "rb", buffering=0) as statm:
        return int(statm.read(128).split()[1]) * os.sysconf("SC_PAGESIZE")


def exhaust(calloc: Callable[[ctypes.c_size_t, ctypes.c_size_t], int], size: int, growth: int) -> None:
    """Allocates blocks of this size until they come from new pages."""
    enough = resident() + growth
    one, block = ctypes.c_size_t(1), ctypes.c_size_t(size)
    # Under a memory limit, resident memory may never rise. No more can have been free than was resident.
    for _ in range(2 * enough // BYTES_BETWEEN_LOOKS):
        for _ in range(BYTES_BETWEEN_LOOKS // size):
            calloc(one, block)
        if resident() >= enough:
            return


def take_up() -> None:
    libc = ctypes.PyDLL(None)
    gc.collect()
    for size in PYMALLOC_SIZES:
        exhaust(ctypes.pythonapi.PyObject_Calloc, size, PAST_AN_ARENA if size == PYMALLOC_SIZES[0] else PAST_A_POOL)
    for size in MALLOC_SIZES:
        exhaust(libc.calloc, size, PAST_A_POOL)
    # This reaches the heaps of other threads too. Only glibc has it.
    if hasattr(libc, "malloc_trim"):
        libc.malloc_trim(ctypes.c_size_t(0))
