"""cut recordings into a dataset of clean calls, to train on"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .common import ANNOTATIONS_HELP, MODEL_HELP, add_input_options, find_inputs, import_networks


def add_arguments(parser: ArgumentParser) -> None:
    add_input_options(parser)
    add = parser.add_argument_group("dataset").add_argument
    add("-o", "--output", type=Path, required=True, metavar="DATASET", help="a new folder")
    add("--annotations", nargs="+", type=Path, default=[], metavar="PATH", help=f"{ANNOTATIONS_HELP}; default: none")
    add("--split", choices=["call", "day", "bird"], default="call", help="what is held out; default: %(default)s")
    add("--model", help=f"finds the calls that are not annotated: {MODEL_HELP}")


def run(args: Namespace) -> None:
    inputs = find_inputs(args)
    import_networks()
    from ..preparation.corpus import Corpus
    from ..preparation.labelled import Labeller, labelling_model
    from ..preparation.prepare import prepare

    labeller = Labeller(Corpus(*inputs, args.birds, args.annotations), labelling_model(args.model))
    if not prepare(labeller, args.split, args.output):
        sys.exit(1)
