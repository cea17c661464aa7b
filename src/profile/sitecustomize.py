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
# At the usual 5 ms, nearly every look would come at a call that gives the interpreter's lock up.
SWITCH_INTERVAL = 0.0002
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


def look(main: int) -> None:
    note(_thread.get_native_id(), "looks")
    last: dict[int, list[str]] = {}
    looked = monotonic_ns()
    while True:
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
    sys.setswitchinterval(SWITCH_INTERVAL)
    os.register_at_fork(after_in_child=start)
    start()
import_the_one_that_this_hides()
