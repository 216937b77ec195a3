"""Frames as they come: monitoring, recording, and hardware in the loop."""
