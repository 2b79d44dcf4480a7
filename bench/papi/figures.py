"""The PAPI layer beside the bare kernel and Debian's PAPI."""

from statistics import median
from typing import Iterator

from harness import BUILD, Figure, output_of


def measure() -> Iterator[Figure]:
    libraries = [str(BUILD / "tally-papi/libpapi.so.7.0"), "libpapi.so"]
    for count, events in ((1, "1 event"), (4, "4 events")):
        text = output_of([BUILD / "bench/papi/papi_calls", str(count), *libraries])
        times = [float(word) for word in text.split()]
        bare, read, cycle, papi_read, papi_cycle = (median(times[i::5]) for i in range(5))
        yield Figure(
            f"PAPI_read / bare grouped read, {events}",
            read / bare,
            1.08,
            f"{read:.0f} ns / {bare:.0f} ns; PAPI's {papi_read / bare:.2f}",
        )
        yield Figure(
            f"PAPI_start + PAPI_stop / PAPI's, {events}",
            cycle / papi_cycle,
            0.8,
            f"{cycle:.0f} ns / {papi_cycle:.0f} ns",
        )
