"""The host's own locks and joins cannot be seen, so its threads count as one. This tells when that may hide a race."""

UNCHECKED = (
    "another host thread has waited for the device, which is taken to hold for this one too; "
    "that the program orders the two threads is not checked"
)


class HostThreads:
    def __init__(self) -> None:
        self._waited: set[int] = set()
        self._has_told = False

    def note_wait(self, thread: int) -> None:
        self._waited.add(thread)

    def first_relies_on_another(self, thread: int) -> bool:
        """Of a thread that submits work. It is true once at most."""
        is_first = not self._has_told and bool(self._waited - {thread})
        self._has_told |= is_first
        return is_first
