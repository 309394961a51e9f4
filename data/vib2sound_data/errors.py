"""The one error that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line: what was given and what is needed."""


class FileError(InputError):
    """An `InputError` that names its file."""

    def __init__(self, file: Path | str, fault: object) -> None:
        super().__init__(file, fault)

    def __str__(self) -> str:
        return ": ".join(map(str, self.args))


@contextmanager
def naming(file: Path | str) -> Iterator[None]:
    """Put a file's name before the errors that have none."""
    try:
        yield
    except InputError as error:
        raise error if isinstance(error, FileError) else FileError(file, error) from None
