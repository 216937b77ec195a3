"""Reading back what a device has learnt, as a model that needs to learn no more."""

from dataclasses import replace

import numpy as np

from edge_mevt.errors import EdgeMevtError
from edge_mevt.runtime.abi import POSTERIOR
from edge_mevt.runtime.model import Model, Peaks
from edge_mevt.runtime.stream import Engine, Stream

_SEAL_BYTES = 8


def with_learnt(model: Model, learnt: bytes) -> Model:
    """It gives the same bits as the device does from here on."""
    stream = Stream(Engine(model))
    stream.restore(learnt)  # the kernel checks the bytes
    body = stream.learnt()[_SEAL_BYTES:]
    if isinstance(model.density, Peaks):
        means, b = np.frombuffer(body, "<f4", offset=POSTERIOR.itemsize).reshape(2, -1)
        posterior = np.frombuffer(body, POSTERIOR, 1)[0]
        return replace(model, density=replace(model.density, posterior=posterior, means=means, b=b))
    gaussian = np.frombuffer(body, "<f4", len(model.density))[:, None]
    frames, *frozen_limits = np.frombuffer(body, "<u4", 1 + len(model.channels), gaussian.nbytes)
    if frames < model.learn:
        raise EdgeMevtError(f"learning is not finished: {frames} of {model.learn} frames so far")
    channels = model.channels.copy()
    channels["frozen_limit"] = frozen_limits
    return replace(model, channels=channels, density=gaussian, learn=0)
