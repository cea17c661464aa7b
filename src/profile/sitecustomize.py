"""Notes which Python functions each thread is in, whenever that changes. Only a profile's passes import this."""

from __future__ import annotations

import _thread
import os
import sys
from time import monotonic_ns, sleep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

FOLDER = os.path.dirname(__file__)
SECONDS_BETWEEN_LOOKS = 0.001
# A look waits this long for the interpreter's lock. At the usual 5 ms, nearly every look would come at a call that gives
# the lock up. The program's own threads wait as long for each other, so with several it cannot be as short.
SWITCH_INTERVAL_ALONE, SWITCH_INTERVAL_AMONG_THREADS = 0.00003, 0.0002
PARTS_OF_THEIR_CALLER = {"<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>"}


def names(frame: FrameType | None) -> list[str]:
    """Outermost first, from below labrun's harness."""
    found: list[str] = []
    while frame is not None and not os.path.basename(frame.f_code.co_filename).startswith(("labrun_", "<labrun>")):
        code = frame.f_code
        if code.co_name not in PARTS_OF_THEIR_CALLER:
            found.append(getattr(code, "co_qualname", code.co_name))
        frame = frame.f_back
    return found[::-1]


def kernel_ids(main: int) -> dict[int, int]:
    """By Python's id of each thread. Importing `threading` here would change what the program does."""
    threading = sys.modules.get("threading")
    threads = threading.enumerate() if threading and hasattr(threading, "enumerate") else []
    return {**{thread.ident: thread.native_id for thread in threads if thread.native_id}, main: os.getpid()}


def note(*fields: object) -> None:
    """The file is not kept open: a program may close every descriptor, and get its number for a file of its own."""
    with open(os.path.join(FOLDER, f"{os.getpid()}.stacks"), "ab", buffering=0) as log:
        log.write(("\t".join(map(str, fields)) + "\n").encode(errors="replace"))


def wake_punctually() -> None:
    """The kernel would otherwise add up to 50 µs to each wait of this thread."""
    try:
        with open(f"/proc/{_thread.get_native_id()}/timerslack_ns", "wb", buffering=0) as slack:
            slack.write(b"1")
    except OSError:
        return


def take_a_name() -> None:
    """By this name, labrun tells the thread from work that a function left running."""
    try:
        with open("/proc/thread-self/comm", "wb", buffering=0) as name:
            name.write(b"labrun-looker")
    except OSError:
        return


def look(main: int) -> None:
    note(_thread.get_native_id(), "looks")
    take_a_name()
    wake_punctually()
    last: dict[int, list[str]] = {}
    looked = monotonic_ns()
    while True:
        sys.setswitchinterval(SWITCH_INTERVAL_AMONG_THREADS if len(last) > 1 else SWITCH_INTERVAL_ALONE)
        sleep(SECONDS_BETWEEN_LOOKS)
        now, ids = monotonic_ns(), kernel_ids(main)
        stacks = {ids[thread]: names(frame) for thread, frame in sys._current_frames().items() if thread in ids}
        for thread, stack in stacks.items():
            if stack != last.get(thread):
                note(thread, looked, now, *stack)
        last, looked = stacks, now


def start() -> None:
    _thread.start_new_thread(look, (_thread.get_ident(),))


def import_the_one_that_this_hides() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


if hasattr(_thread, "get_native_id"):
    sys.setswitchinterval(SWITCH_INTERVAL_AMONG_THREADS)
    os.register_at_fork(after_in_child=start)
    start()
import_the_one_that_this_hides()
