"""Fast neural networks on CPUs, with NumPy arrays in and out.

    amp = turnpike.AudioModel("plexi.nam")
    output = amp(samples)

    gains = turnpike.Network("gains.onnx", carry={"h_out": "h"})
    y = gains({"x": x})["y"]

Recurrent, Conv, Dense and Pool are single layers. Contiguous float32 arrays are read in place, and
others are converted. Every call releases the GIL. What is refused raises Error.
"""

from . import _native
from ._audio_model import AudioModel
from ._conv import Conv
from ._dense import Dense
from ._errors import Error
from ._info import AudioModelInfo, NetworkInfo, TensorInfo
from ._network import Network
from ._pool import Pool
from ._recurrent import Recurrent

__all__ = [
    "AudioModel",
    "AudioModelInfo",
    "Conv",
    "Dense",
    "Error",
    "Network",
    "NetworkInfo",
    "Pool",
    "Recurrent",
    "TensorInfo",
]
__version__: str = _native.version()

# So that help(), tracebacks and pickles name no private module.
for _name in __all__:
    globals()[_name].__module__ = __name__
