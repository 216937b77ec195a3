"""Having the kernel check a model, as a device would."""

from edge_mevt.errors import EdgeMevtError
from edge_mevt.files import PathLike
from edge_mevt.model.abi import checked
from edge_mevt.model.codec import for_device
from edge_mevt.model.file import read_model
from edge_mevt.model.model import Model
from edge_mevt.runtime.kernel import aligned, host_kernel


def state_size(model: Model) -> int:
    """Bytes of memory that a detector running this model needs, unless the kernel refuses it."""
    data = for_device(model)
    return checked(host_kernel().state_size(aligned(data), len(data)))


def load_model(path: PathLike) -> Model:
    host_kernel()  # a failure to compile is no fault of the file's
    try:
        state_size(model := read_model(path))
    except EdgeMevtError as error:
        raise EdgeMevtError(f"{path}: {error}") from None
    return model
