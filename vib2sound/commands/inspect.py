"""describe each channel, and propose which are accelerometers"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .common import add_input_options, find_inputs


def add_arguments(parser: ArgumentParser) -> None:
    add_input_options(parser)
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("vib2sound-inspection"), help="for the pictures; default: %(default)s"
    )


def run(args: Namespace) -> None:
    from ..inspection.report import inspect_recordings

    if not inspect_recordings(*find_inputs(args), args.birds, args.output):
        sys.exit(1)
