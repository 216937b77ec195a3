"""Running a model: compiling and loading the kernel, and streams. Light on imports."""
