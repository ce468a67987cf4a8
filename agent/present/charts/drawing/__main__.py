"""The drawing process: plans in, images out, until Tally closes the pipe."""

import gc
import pickle
import sys
import warnings
from contextlib import suppress

from matplotlib import rcdefaults

from agent.present.charts.drawing.figure import draw_png

rcdefaults()  # whatever the machine's matplotlibrc says
warnings.filterwarnings("ignore", "Glyph .* missing")  # it would put characters of the data in the log
gc.freeze()

with suppress(EOFError, BrokenPipeError):
    while True:
        pickle.dump(draw_png(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.buffer.flush()
        gc.collect()  # a figure is a cycle that holds megabytes of pixels
