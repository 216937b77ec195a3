"""Running a model: the file format, the compiled kernel and streams. Light on imports."""
