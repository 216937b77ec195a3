"""`scan --report`: one self-contained HTML page that shows why. Start at `page.py`."""
