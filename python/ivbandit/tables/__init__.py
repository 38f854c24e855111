"""Turns files and data frames into typed Arrow batches. It knows nothing of statistics."""

from ivbandit.tables._options import ReadOptions

__all__ = ["ReadOptions"]
