"""The one exception that reaches users."""


class InputError(Exception):
    """A source, launch or option that cannot be checked. The message names the cause; the command exits with 2."""
