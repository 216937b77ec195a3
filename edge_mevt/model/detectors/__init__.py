"""The three kinds of detector, behind the one interface in `body.py`."""
