"""The one error that users are meant to read."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line: what was given and what is needed."""
