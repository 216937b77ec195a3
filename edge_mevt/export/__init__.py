"""A model and a kernel as a folder that firmware can build against. Start at `bundle.py`."""
