"""Charts as PNG images, drawn by a process of their own.

Matplotlib holds the interpreter's lock, so in a thread it would take its time from other questions.
"""

import asyncio
import atexit
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

from agent.errors import TallyError
from agent.present.charts.plan import ChartPlan
from agent.present.phrases import say

# Each waiting chart holds one of the worker's slots, which bounds this queue. The rest wait in the inbox.
_queue = ThreadPoolExecutor(1, thread_name_prefix="charts")


async def draw_chart(plan: ChartPlan) -> bytes:
    image = await asyncio.get_running_loop().run_in_executor(_queue, _draw, plan)
    if image is None:
        raise TallyError(say(plan.style.language, "No font on my server can draw the chart's labels."))
    return image


def _draw(plan: ChartPlan) -> bytes | None:
    for _ in range(2):  # the process may have been killed since the last chart
        process = drawing_process()
        assert process.stdin and process.stdout
        try:
            pickle.dump(plan, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except OSError, EOFError, pickle.UnpicklingError:
            _stop(process)
            drawing_process.cache_clear()
    raise TallyError("The chart could not be drawn.")


@cache
def drawing_process() -> subprocess.Popen[bytes]:
    """Ends by itself when its input closes, so it never outlives Tally."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "agent.present.charts.drawing"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,  # Ctrl-C is for Tally, which may still have charts to post
    )
    atexit.register(_stop, process)
    return process


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()
