"""Processor performance counters for Python programs, through libtally.

    with tally.Set("instructions,page-faults") as counters:
        work()
    print(counters["instructions"].value)

    with tally.region("solve"):    # reported when the program exits
        solve()

Counts include the interpreter's own work, and a few thousand instructions for the calls.
"""

from __future__ import annotations

import contextlib
import ctypes
import math
import os
from ctypes import byref, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Literal, Sequence

__all__ = ["Error", "Metric", "Reading", "Set", "region", "report", "version"]

Backend = Literal["auto", "kernel", "soft", "registers"]
Scope = Literal["thread", "process", "tree"]

_BACKENDS = (None, "auto", "kernel", "soft", "registers")
_SCOPES = ("thread", "process", "tree")
_KEEP_REFUSED = 1 << 0
_INHERIT = 1 << 3
_SONAME = "libtally.so.1"


class Error(Exception):
    """A call that failed. The message says why, and what to try; `code` is an enum tally_status."""

    def __init__(self, message: str, code: int = -1) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Reading:
    """One event's count. Without one, `value` is None and `reason` says why."""

    name: str
    value: int | float | None  # an int if it is one counter's own count
    unit: str
    quality: str  # "exact", "scaled", "modelled" or "none"
    source: str | None  # "hardware", "kernel", "soft" or "simulated"
    rings: str | None
    reason: str | None
    enabled_ns: int
    running_ns: int


@dataclass(frozen=True)
class Metric:
    """One metric's value, which is as good as its worst term."""

    name: str
    value: float | None
    unit: str
    quality: str
    reason: str | None


class _Error(ctypes.Structure):
    _fields_ = [("code", c_int), ("system_errno", c_int), ("message", ctypes.c_char * 1016)]


class _Options(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("events", c_char_p),
        ("metrics", c_char_p),
        ("cpus", c_char_p),
        ("cgroup", c_char_p),
        ("settings", c_char_p),
        ("scope", c_int),
        ("pid", c_int),
        ("backend", c_int),
        ("rings", c_uint32),
        ("flags", c_uint64),
    ]


class _Reading(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("value", c_double),
        ("raw", c_uint64),
        ("enabled_ns", c_uint64),
        ("running_ns", c_uint64),
        ("unit", c_char_p),
        ("reason", c_char_p),
        ("rings", c_uint32),
        ("source", c_int),
        ("quality", c_int),
        ("has_raw", c_bool),
        ("translated", c_bool),
    ]


class _Metric(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("value", c_double),
        ("unit", c_char_p),
        ("reason", c_char_p),
        ("quality", c_int),
    ]


def _load() -> ctypes.PyDLL:
    """The library of the installation or build that this file is part of, or else the system's.

    Calls keep the interpreter's lock, so that no two threads are in one set at once.
    """
    nearby = (folder / _SONAME for folder in list(Path(__file__).resolve().parents)[:4])
    try:
        library = ctypes.PyDLL(str(next((path for path in nearby if path.exists()), _SONAME)))
    except OSError as error:
        raise ImportError(f"{error}; install tally, or add it to LD_LIBRARY_PATH") from None
    for name in "version", "source_name", "quality_name", "rings_name":
        getattr(library, f"tally_{name}").restype = c_char_p
    for name in "set_event_count", "set_metric_count":
        getattr(library, f"tally_{name}").restype = c_size_t
    return library


_library = _load()


def _encode(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} holds a null character")
    return encoded


def _encode_list(names: str | Iterable[str]) -> bytes | None:
    return _encode(names if isinstance(names, str) else ",".join(names)) or None


def _decode(text: bytes | None) -> str | None:
    return None if text is None else os.fsdecode(text)


def _position(choices: Sequence[str | None], chosen: str | None, what: str) -> int:
    if chosen not in choices:
        raise ValueError(f"{what} is one of {', '.join(filter(None, choices))}, not {chosen!r}")
    return choices.index(chosen)


def _call(function: Any, *arguments: object) -> int:
    why = _Error()
    status = int(function(*arguments, byref(why)))
    if status < 0:
        raise Error(os.fsdecode(why.message), status)
    return status


def _make_reading(own: _Reading) -> Reading:
    is_whole = own.has_raw and own.value == float(own.raw)
    return Reading(
        name=os.fsdecode(own.name),
        value=None if math.isnan(own.value) else own.raw if is_whole else own.value,
        unit=os.fsdecode(own.unit),
        quality=os.fsdecode(_library.tally_quality_name(own.quality)),
        source=_decode(_library.tally_source_name(own.source)),
        rings=_decode(_library.tally_rings_name(own.rings)),
        reason=_decode(own.reason),
        enabled_ns=own.enabled_ns,
        running_ns=own.running_ns,
    )


def _make_metric(own: _Metric) -> Metric:
    return Metric(
        name=os.fsdecode(own.name),
        value=None if math.isnan(own.value) else own.value,
        unit=os.fsdecode(own.unit),
        quality=os.fsdecode(_library.tally_quality_name(own.quality)),
        reason=_decode(own.reason),
    )


class Set:
    """Events that are counted together. `with` starts the set and stops it; it can still be read.

    It counts the thread that makes it, unless `scope`, `pid` or `inherit` say otherwise. With
    `keep_refused`, an event that cannot be counted has a reason in the place of a value.
    """

    _handle = c_void_p()

    def __init__(
        self,
        events: str | Iterable[str] = (),
        metrics: str | Iterable[str] = (),
        *,
        backend: Backend | None = None,
        scope: Scope = "thread",
        pid: int = 0,
        inherit: bool = False,
        keep_refused: bool = False,
        settings: str | None = None,
    ) -> None:
        if c_int(pid).value != pid:
            raise ValueError(f"{pid} is no process id")
        options = _Options(
            size=ctypes.sizeof(_Options),
            events=_encode_list(events),
            metrics=_encode_list(metrics),
            settings=_encode(settings) if settings else None,
            scope=_position(_SCOPES, scope, "scope"),
            pid=pid,
            backend=_position(_BACKENDS, backend, "backend"),
            flags=inherit * _INHERIT | keep_refused * _KEEP_REFUSED,
        )
        handle = c_void_p()
        _call(_library.tally_set_open, byref(handle), byref(options))
        self._handle = handle

    def _open_handle(self) -> c_void_p:
        if not self._handle:
            raise Error("the set is closed", -6)
        return self._handle

    def start(self) -> None:
        """Counts from zero."""
        _call(_library.tally_set_start, self._open_handle())

    def resume(self) -> None:
        """Goes on from where stop left the counts."""
        _call(_library.tally_set_resume, self._open_handle())

    def stop(self) -> None:
        _call(_library.tally_set_stop, self._open_handle())

    def reset(self) -> None:
        _call(_library.tally_set_reset, self._open_handle())

    def read(self) -> dict[str, Reading]:
        """The counts of a running or stopped set, by the names as they were spelled."""
        room = (_Reading * _library.tally_set_event_count(self._open_handle()))()
        count = _call(_library.tally_set_read, self._handle, room, c_size_t(len(room)))
        return {reading.name: reading for reading in map(_make_reading, room[:count])}

    def metrics(self) -> dict[str, Metric]:
        self.read()
        room = (_Metric * _library.tally_set_metric_count(self._handle))()
        count = _call(_library.tally_set_metrics, self._handle, room, c_size_t(len(room)))
        return {metric.name: metric for metric in map(_make_metric, room[:count])}

    def close(self, _close: Any = _library.tally_set_close) -> None:
        """Frees the counters now, and not when the set is collected."""
        if self._handle:
            _close(self._handle)
            self._handle.value = None

    def __getitem__(self, event: str) -> Reading:
        return self.read()[event]

    def __enter__(self) -> Set:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __del__(self) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a set cannot be copied or pickled; its readings can")


class region(contextlib.ContextDecorator):
    """A named part of the program, as a `with` block or a decorator.

    Regions nest, and end in the thread that began them. TALLY_EVENTS and TALLY_METRICS choose what
    is counted. The results come at exit: a table on standard error, or JSON in TALLY_OUTPUT.
    """

    def __init__(self, name: str) -> None:
        self._name = _encode(name)

    def __enter__(self) -> None:
        _library.tally_region_begin(self._name)

    def __exit__(self, *exception: object) -> None:
        _library.tally_region_end(self._name)


def report(path: str | os.PathLike[str] | None = None) -> None:
    """Reports the regions that have ended so far, to a JSON file or else as at exit."""
    _call(_library.tally_region_report, None if path is None else _encode(path))


def version() -> str:
    return os.fsdecode(_library.tally_version())
