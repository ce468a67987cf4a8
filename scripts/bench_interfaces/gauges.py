"""What Linux says of a process's CPU time and memory."""

import re
import resource
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float = 0  # only of a whole process


def cpu_seconds(pid: int) -> float:
    """By the clock that clock_getcpuclockid(3) gives. /proc counts only hundredths of a second."""
    return time.clock_gettime(~pid << 3 | 2)


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def peak_megabytes(pid: int) -> float:
    """So far, and zero once it has ended. A child's ru_maxrss will not do, as it starts at its parent's."""
    with suppress(OSError):
        if peak := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            return int(peak[1]) * 1024 / 1e6
    return 0
