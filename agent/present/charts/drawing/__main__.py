"""The drawing process: plans in, images out (None for one that has no font), until Tally closes the pipe."""

import gc
import logging
import pickle
import sys
from contextlib import suppress

from matplotlib import rcdefaults

from agent.present.charts.drawing.figure import draw_png
from agent.present.charts.drawing.fonts import legible

rcdefaults()  # whatever the machine's matplotlibrc says
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # it warns of a font that has no bold
gc.freeze()

with suppress(EOFError, BrokenPipeError):
    while True:
        plan = legible(pickle.load(sys.stdin.buffer))
        pickle.dump(plan and draw_png(plan), sys.stdout.buffer)
        sys.stdout.buffer.flush()
        gc.collect()  # a figure is a cycle that holds megabytes of pixels
