"""Reading sensor logs as people really save them. Start at `reader.py`."""
