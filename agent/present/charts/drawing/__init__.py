"""Drawing with matplotlib. Only the drawing process imports this package."""
