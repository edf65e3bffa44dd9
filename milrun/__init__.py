"""Multiple-instance learning with weak labels or shifted data."""

__version__ = "0.1.0"
