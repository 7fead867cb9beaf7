"""Why a module cannot be read. The reader adds the place, and raises an InputError."""


class DamagedError(ValueError):
    """The module breaks SPIR-V's rules."""


class RefusedError(Exception):
    """The module is valid, but cannot be checked. The message is for the user."""


class OpenSizeError(Exception):
    """A type depends on the workgroup size, which was left to the launch."""


# A missing operand, or a number that names nothing, shows as one of these where the operand is used.
SIGNS_OF_DAMAGE = (ValueError, LookupError, OverflowError)


def explain(error: Exception) -> str:
    return str(error) if isinstance(error, DamagedError) else "an operand is missing or out of range"


def not_modelled(feature: str) -> RefusedError:
    return RefusedError(f"warpsafe does not model {feature}")


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise DamagedError(otherwise)
