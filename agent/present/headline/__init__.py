"""The headline. The model wrote it before the result existed, so code has the last word: see writer.py."""

from agent.present.headline.writer import Headline

__all__ = ["Headline"]
