"""The timings as a Markdown table."""

from statistics import median_low

from tabulate import tabulate

from scripts.bench_interfaces.gauges import Timing

Timings = dict[str, list[Timing]]


def table(usual: Timings, large: Timings) -> str:
    rows = [{"Action": name} | _figures(usual[name], large[name]) for name in usual]
    return tabulate(rows, "keys", tablefmt="github", disable_numparse=True)


def _figures(usual: list[Timing], large: list[Timing]) -> dict[str, str]:
    """Medians. The slowest is mostly the first, which fills the caches."""
    small, big = median_low(usual), median_low(large)
    return {
        "Usual": _duration(small.seconds),
        "Ten times": _duration(big.seconds),
        "Ratio": f"{big.seconds / small.seconds:.1f}",
        "Slowest": _both(max(usual).seconds, max(large).seconds) if len(usual) > 1 else "",
        "Tally's CPU": _both(small.cpu_seconds, big.cpu_seconds),
        "Peak MB": f"{small.peak_megabytes:.0f} / {big.peak_megabytes:.0f}" if small.peak_megabytes else "",
    }


def _both(usual_seconds: float, large_seconds: float) -> str:
    return f"{_duration(usual_seconds)} / {_duration(large_seconds)}"


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"
