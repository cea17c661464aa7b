"""Calls the user's Python function as labrun's worker orders, and times the calls.

The worker decides how many calls to make, and reads the kernel's counters while this process waits for an order.
`arm/function/harness.rs` lists the orders. They travel by `send` and `recv`, which the kernel does not count as I/O.
"""

from __future__ import annotations

import _socket
import ast
import contextlib
import gc
import importlib.util
import inspect
import itertools
import json
import keyword
import os
import resource
import sys
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

# PYTHONSAFEPATH keeps a script's own folder off the path.
sys.path.append(os.path.dirname(__file__))
import labrun_values

FOLDER = os.path.dirname(__file__)
# Written out for each function, since a call through `**arguments` costs more than many a whole function.
LOOP = """
{define} loop(function, others, clock, {variables}):
    metrics = {{}}
    started = clock()
    for _ in others:
        {call}({arguments}{fresh_metrics})
    value = {call}({arguments}{kept_metrics})
    return clock() - started, value, metrics
"""
USAGE = ("ru_utime", "ru_stime", "ru_minflt", "ru_majflt", "ru_nvcsw", "ru_nivcsw")
# What `setup` or the top level of a script frees stays in these packages' own pools, out of labrun's reach.
OWN_ALLOCATORS = {"duckdb", "polars", "pyarrow"}


class Misuse(Exception):
    """A fault in the lab or the script that needs no traceback."""


def calls_at_top_level(script: str) -> bool:
    with open(script, "rb") as source:
        statements = ast.parse(source.read()).body
    definitions = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    others = [statement for statement in statements if not isinstance(statement, definitions)]
    return any(isinstance(node, ast.Call) for statement in others for node in ast.walk(statement))


def load(script: str) -> ModuleType:
    name = os.path.splitext(os.path.basename(script))[0]
    if getattr(sys.modules.get(name), "__file__", None) == script:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, script)
    if spec is None or spec.loader is None:
        raise Misuse(f"{script} is not a Python script")
    sys.path.insert(0, os.path.dirname(script))
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, module)
    spec.loader.exec_module(module)
    return module


def function_in(module: ModuleType, name: str) -> Callable[..., Any]:
    function: Callable[..., Any] | None = getattr(module, name, None)
    if function is None or not callable(function):
        raise Misuse(f"the script has no function `{name}`")
    return function


def parameters_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:  # Many functions that are written in C have no signature.
        return {}


def named_by(function: Callable[..., Any], offered: dict[str, Any]) -> dict[str, Any]:
    parameters = parameters_of(function)
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return {name: value for name, value in offered.items() if takes_all or name in parameters}


def usage() -> tuple[resource.struct_rusage, resource.struct_rusage]:
    return resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)


def reading(began: int, elapsed: int, before: tuple[Any, ...], after: tuple[Any, ...]) -> dict[str, Any]:
    spent = [sum(getattr(new, field) - getattr(old, field) for old, new in zip(before, after)) for field in USAGE]
    spent[:2] = [round(seconds * 1e9) for seconds in spent[:2]]
    return {"began_ns": began, "elapsed_ns": elapsed, "usage": spent}


def mark(descriptor: int) -> None:
    if descriptor:
        with contextlib.suppress(OSError):
            os.close(descriptor)


def threads() -> list[Any]:
    threading = sys.modules.get("threading")
    return list(threading.enumerate()) if threading else []


def has_work_of_its_own(thread: Any) -> bool:
    """Python waits for such a thread before it exits. A pool's threads only wait for work."""
    origins = (type(thread).__module__, getattr(getattr(thread, "_target", None), "__module__", None))
    return not thread.daemon and not any(str(origin).startswith("concurrent.futures") for origin in origins)


class Harness:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        self.modules_before = set(sys.modules)
        sys.argv = [job["script"]]
        module = load(job["script"])
        self.function = function_in(module, job["function"])
        self.arguments = named_by(self.function, job["arguments"])
        setup = getattr(module, "setup", None)
        self.set_up = setup if callable(setup) else None
        self.for_setup = named_by(self.set_up, job["arguments"]) if self.set_up else {}
        for name in job["required"]:
            if name not in self.arguments and name not in self.for_setup:
                raise Misuse(f"`{job['function']}` does not name the parameter `{name}`, so nothing would use it")
        unfilled = parameters_of(self.function).keys() - self.arguments.keys()
        self.takes_state = self.set_up is not None and "state" in unfilled
        self.takes_metrics = "metrics" in unfilled
        if self.takes_state:
            self.arguments["state"] = None
        self.state: Any = None
        self.events: Any = None
        self.value: Any = None
        self.metrics: dict[Any, Any] = {}
        self.is_async = inspect.iscoroutinefunction(self.function)
        self.loop = self.write_loop()

    def write_loop(self) -> Callable[..., Any]:
        variables = [f"argument_{index}" for index in range(len(self.arguments))]
        arguments = [
            f"{name}={variable}, " if name.isidentifier() and not keyword.iskeyword(name) else f"**{{{name!r}: {variable}}}, "
            for name, variable in zip(self.arguments, variables)
        ]
        source = LOOP.format(
            define="async def" if self.is_async else "def",
            call="await function" if self.is_async else "function",
            variables=", ".join(variables),
            arguments="".join(arguments),
            fresh_metrics="metrics={}" if self.takes_metrics else "",
            kept_metrics="metrics=metrics" if self.takes_metrics else "",
        )
        written: dict[str, Callable[..., Any]] = {}
        exec(compile(source, "<labrun>", "exec"), written)  # noqa: S102
        return written["loop"]

    def event_loop(self) -> Any:
        """One serves the whole sample, so what `setup` opens in it stays usable."""
        if self.events is None:
            import asyncio

            self.events = asyncio.new_event_loop()
            asyncio.set_event_loop(self.events)
        return self.events

    def awaited(self, value: Any) -> Any:
        return self.event_loop().run_until_complete(value) if inspect.isawaitable(value) else value

    def tasks(self) -> set[Any]:
        return set(sys.modules["asyncio"].all_tasks(self.events)) if self.events else set()

    def forget(self) -> dict[str, Any]:
        """Lets go of the state, which may hold files open."""
        self.state = None
        gc.collect()
        return {}

    def setup(self, collects: int) -> dict[str, Any]:
        self.state = None
        if self.set_up:
            self.state = self.awaited(self.set_up(**self.for_setup))
        if collects:
            gc.collect()
        return {"takes_state": self.takes_state}

    def take_up_slack(self) -> bool:
        """Says whether a rise in resident memory will now show all that a call allocates."""
        if not OWN_ALLOCATORS.isdisjoint(sys.modules) and (self.set_up or calls_at_top_level(self.job["script"])):
            return False
        try:
            import labrun_slack

            labrun_slack.take_up()
        except (ImportError, AttributeError, OSError):  # It is not CPython, or has no ctypes.
            return False
        return True

    def call(self, count: int, begin_mark: int, end_mark: int) -> dict[str, Any]:
        earlier_threads, earlier_tasks = threads(), self.tasks()
        timed: dict[str, Any]
        values = {**self.arguments, "state": self.state} if self.takes_state else self.arguments
        arguments = (self.function, itertools.repeat(None, count - 1), time.perf_counter_ns, *values.values())
        if self.is_async:
            timed = self.awaited(self.time_async(lambda: self.loop(*arguments), begin_mark, end_mark))
        else:
            before = usage()
            mark(begin_mark)
            began = time.monotonic_ns()
            elapsed, self.value, self.metrics = self.loop(*arguments)
            mark(end_mark)
            timed = reading(began, elapsed, before, usage())
        new_threads = [thread for thread in threads() if thread not in earlier_threads]
        if not self.is_async and inspect.isawaitable(self.value):
            timed = self.await_the_rest(timed, begin_mark, end_mark)
        if any(has_work_of_its_own(thread) for thread in new_threads):
            timed["left"] = "a thread that it started had not ended"
        elif self.tasks() - earlier_tasks:
            timed["left"] = "an asyncio task that it started had not ended"
        timed["python_threads"] = [getattr(thread, "native_id", None) or 0 for thread in threads()]
        return timed

    async def time_async(self, start: Callable[[], Any], begin_mark: int, end_mark: int) -> dict[str, Any]:
        before = usage()
        mark(begin_mark)
        began = time.monotonic_ns()
        elapsed, self.value, self.metrics = await start()
        mark(end_mark)
        return reading(began, elapsed, before, usage())

    def await_the_rest(self, begun: dict[str, Any], begin_mark: int, end_mark: int) -> dict[str, Any]:
        """A decorator can hide an `async def`, which then shows only in what its first call returns."""

        async def rest() -> tuple[int, Any, dict[Any, Any]]:
            started = time.perf_counter_ns()
            value = await self.value
            return time.perf_counter_ns() - started, value, self.metrics

        self.is_async = True
        self.loop = self.write_loop()
        ended = self.awaited(self.time_async(rest, begin_mark, end_mark))
        return {
            "began_ns": ended["began_ns"],
            "elapsed_ns": begun["elapsed_ns"] + ended["elapsed_ns"],
            "usage": [first + second for first, second in zip(begun["usage"], ended["usage"])],
        }

    def answer(self) -> dict[str, Any]:
        unfinished = labrun_values.unfinished(self.value)
        if unfinished:
            raise Misuse(f"it returned {unfinished}, so its work was not done under the timer")
        reply = {"answer": labrun_values.as_answer(self.digested()), "metrics": self.checked_metrics()}
        if not isinstance(self.value, (type(None), int, float)):
            # The other calls of a batch paid for freeing their results, so the last one does too.
            before = usage()
            started = time.perf_counter_ns()
            self.value = None
            elapsed = time.perf_counter_ns() - started
            return {**reply, "freeing": reading(started, elapsed, before, usage())}
        return reply

    def digested(self) -> Any:
        """The script is loaded only now, lest its imports make the first call look cheaper."""
        if self.job["digest"] is None:
            return self.value
        digest = function_in(load(self.job["digest"]["script"]), self.job["digest"]["function"])
        arguments = named_by(digest, self.job["arguments"])
        arguments.pop(next(iter(parameters_of(digest)), ""), None)
        return self.awaited(digest(self.value, **arguments))

    def checked_metrics(self) -> dict[str, float]:
        if len(self.metrics) > 100:
            raise Misuse("it reported more than 100 metrics")
        for name, value in self.metrics.items():
            if not isinstance(name, str):
                raise Misuse(f"it reported a metric named {name!r}, and a name must be text")
            if not labrun_values.is_finite_number(value):
                raise Misuse(f"it reported the metric {name} = {value!r:.80}, which is not a number")
        return {labrun_values.valid(name): float(value) for name, value in self.metrics.items()}

    def packages(self) -> dict[str, Any]:
        import labrun_packages

        modules = [module for name, module in list(sys.modules.items()) if name not in self.modules_before]
        return {"packages": labrun_packages.versions(modules)}


def failure(error: BaseException) -> dict[str, Any]:
    if isinstance(error, Misuse):
        return {"failed": {"reason": labrun_values.valid(str(error)), "stderr": None}}
    import traceback

    # The harness's own frames mean nothing to the user.
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(("<", FOLDER))
    ]
    summary = traceback.format_exception_only(type(error), error)
    # Only a syntax error has lines before the one that names it, and they are indented.
    cause = next(line for line in summary if not line.startswith(" ")).strip()
    stderr = "".join(traceback.format_list(frames) + summary)[-2000:].rstrip()
    return {"failed": {"reason": labrun_values.valid(f"it raised {cause[:300]}"), "stderr": labrun_values.valid(stderr)}}


def main() -> None:
    channel, job = _socket.socket(fileno=int(sys.argv[1])), json.loads(sys.argv[2])
    os.set_inheritable(channel.fileno(), False)
    # `multiprocessing` would import this script into every process that it spawns, under the timer.
    del sys.modules["__main__"].__file__
    harness = None
    while True:
        words = channel.recv(256).decode().split()
        if not words:
            return
        try:
            harness = harness or Harness(job)
            reply = getattr(harness, words[0])(*map(int, words[1:]))
        except SystemExit:
            raise
        except BaseException as error:  # noqa: BLE001
            reply = failure(error)
        channel.sendall(json.dumps(reply).encode() + b"\n")


if __name__ == "__main__":
    if sys.argv[1] == "has":
        print(f"\n{callable(getattr(load(sys.argv[2]), sys.argv[3], None))}")
    else:
        main()
