"""Turns what a function returned into an answer: text that is equal when the content is.

`str()` will not do. It abbreviates arrays and tables, and shows most objects as an address or a summary.
"""

from __future__ import annotations

import sys
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Iterator,
    Mapping,
    Sequence,
    ValuesView,
)
from collections.abc import Set as AbstractSet
from typing import Any

# Longer rows of numbers, and longer text, are compared by their hash.
LONGEST_ROW = 256
LONGEST_TEXT = 1 << 20
# Python refuses to print an integer of more than 4,300 digits.
LONGEST_INTEGER_BITS = 14000
# Types of these modules print all that they hold.
PRINTS_IN_FULL = {"decimal", "fractions", "datetime", "uuid", "pathlib", "ipaddress"}
PLAIN = {type(None), bool, float, complex, str, range}


class Opaque(Exception):
    """The value holds something whose content cannot be seen."""


def valid(text: str) -> str:
    """Keeps lone surrogates, as in undecodable file names, apart."""
    return text.encode(errors="backslashreplace").decode()


def is_finite_number(value: Any) -> bool:
    try:
        return not isinstance(value, (str, bytes)) and abs(float(value)) < float("inf")
    except (TypeError, ValueError, OverflowError):
        return False


def unfinished(value: Any) -> str | None:
    """What the value is, if it only promises a result."""
    if isinstance(value, (Iterator, AsyncIterator)) and not hasattr(value, "fileno") and not hasattr(value, "execute"):
        return f"a generator or another lazy iterator (`{type(value).__name__}`)"
    if isinstance(value, Awaitable):
        return "something that is still to be awaited"
    if type(value).__module__.startswith("concurrent.futures") and hasattr(value, "done"):
        return "a future instead of its result"
    return None


def as_answer(value: Any) -> str | None:
    """`None` leaves the function unchecked."""
    if value is None:
        return None
    try:
        text = whole(value)
    except (Opaque, RecursionError):
        return None
    return valid(text) if len(text) <= LONGEST_TEXT else hashed(text.encode(errors="backslashreplace"))


def whole(value: Any) -> str:
    """Text and bytes stand bare, as a command would print them."""
    if isinstance(value, str):
        return str.strip(value)
    if is_bytes(value):
        return bytes(value).hex() if len(value) <= LONGEST_TEXT // 2 else hashed(bytes(value))
    if package_of(value) in PRINTS_IN_FULL:
        return str(value)
    return content(value)


def hashed(data: Any) -> str:
    import hashlib

    return "sha256:" + hashlib.sha256(data).hexdigest()


def package_of(value: Any) -> str:
    return str(type(value).__module__).split(".")[0]


def is_bytes(value: Any) -> bool:
    is_view = isinstance(value, memoryview) and value.format == "B" and value.ndim == 1
    return is_view or isinstance(value, (bytes, bytearray)) or package_of(value) == "mmap"


def content(value: Any) -> str:
    """As `repr()` gives it, but in full, and with dictionaries and sets in order."""
    kind = type(value)
    if kind in PLAIN:
        return repr(value)
    if kind is int:
        return repr(value) if value.bit_length() <= LONGEST_INTEGER_BITS else hashed(hex(value).encode())
    if kind is list:
        return row(value)
    if isinstance(value, (dict, Mapping)):
        return "{" + ", ".join(sorted([f"{content(key)}: {content(item)}" for key, item in value.items()])) + "}"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(content, value)) + (",)" if len(value) == 1 else ")")
    return uncommon(value)


def uncommon(value: Any) -> str:
    package, numpy = package_of(value), sys.modules.get("numpy")
    if numpy and isinstance(value, (numpy.ndarray, numpy.generic)):
        return of_numpy(value)
    if is_bytes(value):
        return repr(bytes(value)) if len(value) <= LONGEST_ROW else hashed(bytes(value))
    if package in PRINTS_IN_FULL or isinstance(value, sys.modules["enum"].Enum):
        return repr(value)
    if isinstance(value, str):
        return str.__repr__(value)
    for number in (int, float):
        if isinstance(value, number):
            return content(number(value))
    if isinstance(value, AbstractSet):
        return "{" + ", ".join(sorted(map(content, value))) + "}" if value else "set()"
    if isinstance(value, memoryview) or package in ("array", "torch", "jax", "jaxlib") and hasattr(value, "tolist"):
        return content(value.tolist())
    if isinstance(value, (Sequence, ValuesView)):
        return row(list(value))
    if package in ("pandas", "polars", "pyarrow"):
        return of_table(value, package)
    fields = getattr(value, "__dataclass_fields__", None)
    if fields is not None and not isinstance(value, type):
        shown = [f"{name}={content(getattr(value, name))}" for name, field in fields.items() if field.compare]
        return f"{type(value).__name__}({', '.join(shown)})"
    raise Opaque


def row(items: list[Any]) -> str:
    """A long row of numbers has the hash that the same numbers have in an array."""
    if len(items) > LONGEST_ROW:
        import array

        kinds = set(map(type, items))
        numpy = sys.modules.get("numpy")
        if numpy and any(issubclass(kind, numpy.generic) for kind in kinds):
            items = [item.item() if isinstance(item, numpy.generic) else item for item in items]
            kinds = set(map(type, items))
        if kinds == {int} and -(1 << 63) <= min(items) and max(items) < 1 << 63:
            return "[int " + hashed(array.array("q", items)) + "]"
        if kinds == {float}:
            return "[float " + hashed(array.array("d", items)) + "]"
    return "[" + ", ".join(map(content, items)) + "]"


def of_numpy(value: Any) -> str:
    kind = value.dtype.kind
    if kind in "mM":
        return content(value.astype(str).tolist()) if kind == "M" else f"{value.dtype}{content(value.astype('i8'))}"
    if value.ndim == 0:
        # A long double stays one under `item()`.
        return str(value) if kind in "fc" and value.dtype.char in "gG" else content(value.item())
    # Matrices and masked arrays behave otherwise, and go the slow way.
    is_plain = type(value).__name__ in ("ndarray", "memmap")
    if is_plain and value.ndim > 1 and value.size > LONGEST_ROW * len(value):
        return "[" + ", ".join(map(of_numpy, value)) + "]"
    if is_plain and value.ndim == 1 and len(value) > LONGEST_ROW:
        if kind == "i" or kind == "u" and int(value.max()) < 1 << 63:
            return "[int " + hashed(value.astype("=i8", order="C").data) + "]"
        if kind == "f" and value.dtype.itemsize <= 8:
            return "[float " + hashed(value.astype("=f8", order="C").data) + "]"
    return content(value.tolist())


def of_table(value: Any, package: str) -> str:
    """A table is its columns by name, and a column is its values, whichever library holds them."""
    name = type(value).__name__
    if package == "pyarrow" and hasattr(value, "to_pydict"):
        return content(value.to_pydict())
    if package == "pyarrow" and hasattr(value, "to_pylist"):
        return content(value.to_pylist())
    if package == "polars" and name == "DataFrame":
        return content({column.name: column for column in value.get_columns()})
    if package == "polars" and name == "Series":
        return content(value.to_list())
    if package == "pandas" and name in ("DataFrame", "Series"):
        if name == "DataFrame" and not value.columns.is_unique:
            raise Opaque
        values = value.tolist() if name == "Series" else {key: column.tolist() for key, column in value.items()}
        labels = value.index.tolist()
        return content(values) + ("" if labels == list(range(len(value))) else " at " + content(labels))
    if package == "pandas" and name == "Timestamp" and not value.nanosecond:
        return repr(value.to_pydatetime())
    if package == "pandas" and name in ("Timestamp", "Timedelta", "Period", "Interval", "NAType", "NaTType"):
        return repr(value)
    raise Opaque
