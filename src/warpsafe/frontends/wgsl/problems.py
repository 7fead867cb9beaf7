"""Why a shader cannot be compiled."""

from warpsafe.ir import Position


class WgslError(Exception):
    """The message is for the user. Without a position, it is about what was being compiled."""

    def __init__(self, message: str, position: Position | None = None) -> None:
        super().__init__(message)
        self.position = position


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise WgslError(otherwise)
