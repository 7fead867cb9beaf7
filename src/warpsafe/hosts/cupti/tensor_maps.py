"""The tensor maps that the real driver has made. Their bytes are opaque, so a capture gets warpsafe's instead."""

import numpy as np

from warpsafe.hosts.cuda.parameters import tensor_map_of
from warpsafe.hosts.faults import NotModelledError
from warpsafe.hosts.shim.peer import Peer
from warpsafe.ir.tensor_maps import MAP_BYTES
from warpsafe.launch.memory import ADDRESS_BYTES, Bytes

TILED = "cuTensorMapEncodeTiled"
MAP_CALLS = (TILED, "cuTensorMapEncodeIm2col", "cuTensorMapEncodeIm2colWide", "cuTensorMapReplaceAddress")


class TensorMaps:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._known: dict[bytes, bytes | NotModelledError] = {}  # by the driver's bytes
        self._first_words: set[int] = set()

    def follow(self, name: str, parameters: int) -> None:
        """A call that has succeeded."""
        real = self._peer.read(self._peer.load(parameters, "Q")[0], MAP_BYTES).tobytes()
        self._first_words.add(int.from_bytes(real[:ADDRESS_BYTES], "little"))
        try:
            if name != TILED:
                raise NotModelledError(f"a tensor map from `{name}`")
            self._known[real] = tensor_map_of(self._peer, self._peer.load(parameters, "Q2I5Q4i")[1:]).packed()
        except NotModelledError as error:
            self._known[real] = error

    def translated(self, data: Bytes) -> Bytes:
        """It changes the array."""
        if not self._known:
            return data
        words = data[: len(data) - len(data) % ADDRESS_BYTES].view(np.uint64)
        firsts = np.array(list(self._first_words), np.uint64)
        for start in np.flatnonzero(np.isin(words, firsts)) * ADDRESS_BYTES:
            own = self._known.get(data[start : start + MAP_BYTES].tobytes())
            if isinstance(own, NotModelledError):
                raise own
            if own:
                data[start : start + MAP_BYTES] = np.frombuffer(own, np.uint8)
        return data
