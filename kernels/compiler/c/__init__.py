"""Translates the kernel to C99, function by function, with its names and comments.

It takes only the Python that the kernel is written in, and raises on anything else. `functions`
and `expressions` read Python, `primitives` stands in for `kernels/support`, `program` keeps what
has been defined, and `statements` tidies and prints.
"""
