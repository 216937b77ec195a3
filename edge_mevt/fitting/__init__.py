"""From recordings of normal behaviour to a model. Start at `pipeline.py`."""
