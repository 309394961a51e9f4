"""Measuring separators: the paper's table and figures, who called when, and the pitch test."""

from pathlib import Path

METRIC = str(Path(__file__).with_name("vocalization_distances.py"))  # for `evaluate.load`
