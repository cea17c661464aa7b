"""Times one call of the user's function, with its imports and setup outside the timer."""

from __future__ import annotations

import sys

# With -c the lab's folder leads the path, and a file there could shadow the modules below.
sys.path[:] = [entry for entry in sys.path if entry]
sys.dont_write_bytecode = True

import contextlib
import gc
import importlib.util
import inspect
import json
import os
import resource
import time
import traceback
from collections.abc import Callable
from typing import Any


class Misuse(Exception):
    """A fault in the lab or the script that needs no traceback."""


def counters(path: str) -> dict[str, int]:
    """The numbers in a file of /proc, read in exactly one call."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return {}
    lines = [line.split() for line in os.read(descriptor, 16384).decode(errors="replace").splitlines()]
    os.close(descriptor)
    return {words[0].rstrip(":"): int(words[1]) for words in lines if len(words) > 1 and words[1].isdigit()}


def reset_peak() -> bool:
    try:
        with open("/proc/self/clear_refs", "w") as control:
            control.write("5")
    except OSError:
        return False
    return True


def named_by(function: Callable[..., Any], offered: dict[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return {name: value for name, value in offered.items() if takes_all or name in parameters}


def prepare(orders: dict[str, Any]) -> tuple[Callable[..., Any], dict[str, Any]]:
    script, offered = orders["script"], orders["arguments"]
    sys.path.insert(0, os.path.dirname(script))
    sys.argv = [script]
    name = os.path.splitext(os.path.basename(script))[0]
    spec = importlib.util.spec_from_file_location(name, script)
    if spec is None or spec.loader is None:
        raise Misuse(f"{script} is not a Python script")
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, module)
    spec.loader.exec_module(module)
    function, setup = getattr(module, orders["function"], None), getattr(module, "setup", None)
    if not callable(function):
        raise Misuse(f"the script has no function `{orders['function']}`")
    arguments = named_by(function, offered)
    for_setup = named_by(setup, offered) if callable(setup) else {}
    for required in orders["required"]:
        if required not in arguments and required not in for_setup:
            raise Misuse(f"`{orders['function']}` does not name the parameter `{required}`, so nothing would use it")
    if callable(setup):
        state = setup(**for_setup)
        if "state" in inspect.signature(function).parameters:
            arguments.setdefault("state", state)
    return function, arguments


def mark(marks: list[int] | None, index: int) -> None:
    if marks:
        with contextlib.suppress(OSError):
            os.close(marks[index])


def usage() -> list[resource.struct_rusage]:
    return [resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)]


def as_answer(value: Any) -> str | None:
    if inspect.isgenerator(value) or inspect.isawaitable(value) or inspect.isasyncgen(value):
        raise Misuse("it returned a generator or a coroutine, so its work was not done under the timer")
    if isinstance(value, (bytes, bytearray)):
        return value.hex()
    return None if value is None else str(value).strip().encode(errors="replace").decode()


def measure(function: Callable[..., Any], arguments: dict[str, Any], marks: list[int] | None) -> dict[str, Any]:
    has_peak = reset_peak()
    memory_before = counters("/proc/self/status")
    io_before, usage_before = counters("/proc/self/io"), usage()
    mark(marks, 0)
    started = time.perf_counter_ns()
    value = function(**arguments)
    elapsed = time.perf_counter_ns() - started
    mark(marks, 1)
    usage_after, io_after = usage(), counters("/proc/self/io")
    memory_after = counters("/proc/self/status")

    def spent(field: str) -> float:
        pairs = zip(usage_before, usage_after)
        return float(sum(getattr(after, field) - getattr(before, field) for before, after in pairs))

    measured: dict[str, Any] = {
        "elapsed_ns": max(elapsed, 1),
        "answer": as_answer(value),
        "user_ns": max(round(spent("ru_utime") * 1e9), 0),
        "system_ns": max(round(spent("ru_stime") * 1e9), 0),
        "minor_faults": int(spent("ru_minflt")),
        "major_faults": int(spent("ru_majflt")),
    }
    if io_before and io_after:
        io = {name: io_after[name] - io_before[name] for name in io_after}
        # One of the calls was the reading of `io_before`.
        measured["io_calls"] = io["syscr"] + io["syscw"] - 1
        measured["storage_read_bytes"], measured["storage_write_bytes"] = io["read_bytes"], io["write_bytes"]
    if has_peak:
        # A child's peak starts from this process's size, so only one above that is its own.
        child = usage_after[1].ru_maxrss
        child = child if child > max(usage_before[1].ru_maxrss, memory_after["VmHWM"]) else 0
        measured["peak_rss_bytes"] = 1024 * max(memory_after["VmHWM"] - memory_before["VmRSS"], child, 0)
    return measured


def main() -> None:
    orders = json.loads(sys.argv[1])
    for channel in (orders["hear"], orders["say"]):
        os.set_inheritable(channel, False)

    def say(reply: Any) -> None:
        with open(orders["say"], "w", closefd=False) as channel:
            print(json.dumps(reply), file=channel)

    try:
        function, arguments = prepare(orders)
        gc.collect()
        say("ready")
        if os.read(orders["hear"], 1):
            say({"done": measure(function, arguments, orders["marks"])})
    except Misuse as misuse:
        say({"failed": {"reason": str(misuse), "stderr": None}})
    except Exception as error:  # noqa: BLE001
        # The harness's own frames mean nothing to the user.
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
        summary = traceback.format_exception_only(type(error), error)
        stderr = "".join(traceback.format_list(frames) + summary).encode(errors="replace").decode()
        reason = f"it raised {summary[-1].strip()[:300]}".encode(errors="replace").decode()
        say({"failed": {"reason": reason, "stderr": stderr[-2000:].rstrip()}})


if __name__ == "__main__":
    main()
