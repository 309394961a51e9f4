"""What the command line and train.py share: kinds of argument, and errors as one line."""

import argparse
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from vib2sound_data.errors import InputError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see {self.prog} --help)\n")


@contextmanager
def errors_as_one_line() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"got {text!r}; need a whole number, 0 or more")
    return int(text)


def count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"got {text!r}; need a whole number, 1 or more")
    return int(text)


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"got {text!r}; need a number above 0")
    return float(text)


def channel_list(text: str) -> tuple[int, ...]:
    """`1-3,6` -> (0, 1, 2, 5)."""
    channels: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,4})\s*(?:-\s*(\d{1,4})\s*)?", part)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
            raise argparse.ArgumentTypeError(f"got {text!r}; need channels counted from 1, such as 1-5 or 6,7")
        channels += range(int(match[1]) - 1, int(match[2] or match[1]))
    return tuple(channels)


def name_list(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]
