"""Finds the installed packages that modules belong to, and their versions.

`importlib.metadata` can do this only from Python 3.10, and reads the file list of every package to do it.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable


def lines(*path: str) -> list[str]:
    try:
        with open(os.path.join(*path), encoding="utf-8", errors="replace") as file:
            return file.read().splitlines()
    except OSError:
        return []


def name_and_version(info: str) -> tuple[str, str] | None:
    """`info` is a .dist-info or an .egg-info. The latter can be a folder or a file."""
    fields: dict[str, str] = {}
    for line in lines(info, "METADATA") or lines(info, "PKG-INFO") or lines(info):
        key, _, value = line.partition(":")
        fields.setdefault(key, value.strip())
    return (fields["Name"], fields["Version"]) if "Name" in fields and "Version" in fields else None


def provides(info: str, files: set[str], top_names: set[str]) -> bool:
    """Packages can share a top name, so the list of files decides where it has any code."""
    listed = {line.rsplit(",", 2)[0].strip('"') for line in lines(info, "RECORD")}
    is_editable = any(name.endswith(".pth") for name in listed) and bool(lines(info, "direct_url.json"))
    if listed and not is_editable:
        return not listed.isdisjoint(files)
    own_name = os.path.basename(info).split("-")[0]
    return not top_names.isdisjoint(lines(info, "top_level.txt") or [own_name, own_name.lower()])


def versions(modules: Iterable[object]) -> dict[str, str]:
    # Asking a lazy module for an attribute would load it.
    spaces = [object.__getattribute__(module, "__dict__") for module in modules if isinstance(module, type(sys))]
    spaces = [space for space in spaces if isinstance(space.get("__file__"), str)]
    top_names = {str(space.get("__name__")).split(".")[0] for space in spaces}
    found: dict[str, str] = {}
    for folder in filter(os.path.isdir, sys.path):
        start = os.path.join(folder, "")
        files = {space["__file__"][len(start) :] for space in spaces if space["__file__"].startswith(start)}
        for entry in sorted(os.listdir(folder)) if os.access(folder, os.R_OK) else []:
            info = os.path.join(folder, entry)
            if entry.endswith((".dist-info", ".egg-info")) and provides(info, files, top_names):
                package = name_and_version(info)
                if package:
                    found.setdefault(*package)
    return found
