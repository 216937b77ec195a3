"""What a model is, and its file. Plain data: nothing here runs the kernel. Start at `model.py`."""
