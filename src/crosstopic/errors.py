"""The one family of errors that users are meant to see."""


class InputError(ValueError):
    """A mistake of the user's. The message names the file, the row or column, and the remedy."""


class ModelError(InputError):
    """A model file that cannot be used."""


def explained(error: BaseException) -> str | None:
    """What to tell the user of an error that is theirs to mend, or None if it is a fault of the program."""
    if isinstance(error, InputError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The memory ran out. Give less input at a time, or use a larger machine."
    if str(error).startswith("RESOURCE_EXHAUSTED"):  # JAX's errors have one class
        return "The device's memory ran out. Free some, give less input, or set JAX_PLATFORMS=cpu to do without a GPU."
    return None
