"""The keyword arguments of a check, and the command-line options that they stand for."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict, Union

PathLike = Union[str, "os.PathLike[str]"]
Paths = Union[PathLike, Iterable[PathLike]]
Macro = Union[str, int, float, None]


class SharedOptions(TypedDict, total=False):
    operator: Paths
    include: Paths
    coverage: PathLike
    allow: str | Iterable[str]
    deny: str | Iterable[str]
    skip_products: bool
    max_executions: int
    max_steps: int
    time_budget: float
    memory_budget: int | str


class Options(SharedOptions, total=False):
    platform: str | int
    ranks: int
    blocks: int
    defines: Mapping[str, Macro]
    window_bytes: int
    extra_window_bytes: int
    kernel_type: str
    auto_sync: bool
    ccu_revision: str
    timeline: Paths
    dump: PathLike
    save_replay: PathLike
    replay: PathLike


class SweepOptions(SharedOptions, total=False):
    platform: str | int | Iterable[str | int]
    ranks: int | Iterable[int]
    blocks: int | Iterable[int]
    defines: Mapping[str, Macro | Iterable[Macro]]
    window_bytes: int | Iterable[int]
    extra_window_bytes: int | Iterable[int]
    kernel_type: str | Iterable[str]
    auto_sync: bool | Iterable[bool]
    ccu_revision: str | Iterable[str]


AXES = SweepOptions.__optional_keys__ - SharedOptions.__optional_keys__
OUTPUT_FILES = ("timeline", "dump", "save_replay", "coverage")


def listed(value: Any) -> list[Any]:
    """The items of a collection, or else the one value."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, (str, bytes)) else [value]


def spelt(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return os.fsdecode(value) if isinstance(value, (bytes, os.PathLike)) else str(value)


def option(name: str, value: Any) -> str:
    """As one word, so that a value which starts with a dash stays a value."""
    return f"--{name.replace('_', '-')}={spelt(value)}"


def definition(name: str, value: Macro) -> str:
    return name if value is None else f"{name}={int(value) if isinstance(value, bool) else value}"


def words(options: Mapping[str, Any], *, sweeping: bool) -> list[str]:
    """The command-line options for these keyword arguments. One that is None is left out."""
    known = (SweepOptions if sweeping else Options).__optional_keys__

    def choices(name: str, value: Any) -> list[Any]:
        values = listed(value)
        if not sweeping and (len(values) != 1 or (name in AXES and "," in str(values[0]))):
            raise TypeError(f"{name} takes one value here; hccl_sched.sweep takes several")
        if not values:
            raise ValueError(f"{name} has no values, so there is nothing to check")
        return values

    result: list[str] = []
    for name, value in options.items():
        if name not in known:
            hint = "".join(f"; did you mean {near!r}?" for near in difflib.get_close_matches(name, known, 1))
            raise TypeError(f"unexpected keyword argument {name!r}{hint}")
        if value is None:
            continue
        if name == "skip_products":
            result += ["--skip-products"] if value else []
        elif name == "defines":
            if not isinstance(value, Mapping):
                raise TypeError('defines maps names to values, as in {"TILES": 4, "NO_BARRIER": None}')
            for macro, values in value.items():
                result += (option("define_one", definition(macro, each)) for each in choices(f"-D{macro}", values))
        elif name == "memory_budget" and not isinstance(value, str):
            result.append(option(name, f"{-(-int(value) >> 20)}M"))
        else:
            result += (option(name, each) for each in (choices(name, value) if name in AXES else listed(value)))
    return result
