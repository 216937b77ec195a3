"""The statistics, in float64 on the host. Throughout, the score of a frame is s = -ln f(x)."""
