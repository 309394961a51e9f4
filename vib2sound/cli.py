"""The `vib2sound` command. Each subcommand imports its workflow only once the arguments are parsed."""

import gc
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from . import __version__
from .arguments import Parser, count, errors_as_one_line, name_list, positive, whole_number

if TYPE_CHECKING:
    from vib2sound_data.files.channel_map import ChannelChoice
    from vib2sound_data.files.discovery import RecordingFiles

ANNOTATION_KINDS = ("raven", "audacity", "textgrid")


def main(argv: Sequence[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    with errors_as_one_line():
        args.run(args)


def _parser() -> Parser:
    parser = Parser(prog="vib2sound", description="One clean track per bird, from microphones and accelerometers.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    demo = commands.add_parser("demo", help="separate a simulated group and draw the result")
    demo.add_argument("-o", "--output", type=Path, default=Path("vib2sound-demo"), help="default: %(default)s")
    demo.set_defaults(run=_demo)

    separate = commands.add_parser("separate", help="write one track per bird and a table of who called when")
    _add_input_options(separate)
    add = separate.add_argument_group("results").add_argument
    add("-o", "--output", type=Path, required=True, help="gets a folder for each recording")
    add("--annotations", type=_annotation_kinds, default=[], help=f"also write some of {','.join(ANNOTATION_KINDS)}")
    add("--calls", action="store_true", help="also write each call as a file")
    add("--tables-only", action="store_true", help="write no tracks")
    add("--batch-table", action="store_true", help="also write one table for all recordings")
    add("--no-align", action="store_true", help="do not correct a delay between sensors and microphones")
    add("--model", help="a checkpoint's folder or Hub id; default: the packaged model")
    separate.set_defaults(run=_separate)

    inspect = commands.add_parser("inspect", help="describe each channel, and propose which are accelerometers")
    _add_input_options(inspect)
    inspect.add_argument(
        "-o", "--output", type=Path, default=Path("vib2sound-inspection"), help="for the pictures; default: %(default)s"
    )
    inspect.set_defaults(run=_inspect)

    simulate = commands.add_parser("simulate", help="write a simulated recording with its truth, or a clip dataset")
    simulate.add_argument("-o", "--output", type=Path, required=True, help="a folder")
    simulate.add_argument("--num-birds", type=count, default=4, metavar="N", help="default: %(default)s")
    simulate.add_argument("--num-microphones", type=count, default=5, metavar="N", help="default: %(default)s")
    simulate.add_argument("--seed", type=whole_number, default=0)
    size = simulate.add_mutually_exclusive_group()
    size.add_argument("--seconds", type=positive, default=10.0, help="the recording's length; default: %(default)s")
    size.add_argument("--clips", type=count, metavar="N", help="write a dataset of N clips per bird instead")
    simulate.set_defaults(run=_simulate)
    return parser


def _add_input_options(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="WAV, FLAC, BirdPark HDF5, or a folder")
    about = "Give names, or numbers counted from 1. Unless the files say which is which, name at least one kind."
    add = parser.add_argument_group("channels", about).add_argument
    add("--microphones", default="", metavar="CHANNELS", help="as in 1-5; default: the remaining channels")
    add("--accelerometers", default="", metavar="CHANNELS", help="as in 6,7; default: the remaining channels")
    add("--reference", default="", metavar="CHANNEL", help="the microphone to cut tracks from; default: the first")
    add("--birds", type=name_list, metavar="NAMES", help="one for each accelerometer, as in red,blue")
    add("--accelerometer-files", type=Path, metavar="PATH", help="their own file, or a folder parallel to INPUT")
    add("--per-channel", action="store_true", help="NAME_CHANNEL.wav files are the channels of the recording NAME")


def _annotation_kinds(text: str) -> list[str]:
    kinds = name_list(text.lower())
    if not set(kinds) <= set(ANNOTATION_KINDS):
        raise ArgumentTypeError(f"got {text!r}; need some of {','.join(ANNOTATION_KINDS)}")
    return kinds


def _import_networks() -> None:
    """The libraries make many lasting objects, and the garbage collector would spend a second on them."""
    gc.disable()
    try:
        from .models import quieten_transformers
    finally:
        gc.freeze()
        gc.enable()
    quieten_transformers()


def _demo(args: Namespace) -> None:
    _import_networks()
    from .demo import run_demo

    run_demo(args.output)


def _inputs(args: Namespace) -> "tuple[list[RecordingFiles], ChannelChoice]":
    from vib2sound_data.files.channel_map import ChannelChoice
    from vib2sound_data.files.discovery import find_recordings

    from .run_record import EarlierResults

    recordings = find_recordings(args.inputs, args.accelerometer_files, args.per_channel, EarlierResults())
    return recordings, ChannelChoice(args.microphones, args.accelerometers, args.reference)


def _separate(args: Namespace) -> None:
    recordings, channels = _inputs(args)
    _import_networks()
    from .batch import separate_batch
    from .separate import Options

    outputs = {"segments": True, "tracks": not args.tables_only, "calls": args.calls}
    wanted = frozenset([*filter(outputs.get, outputs), *args.annotations])
    options = Options(channels, args.birds, not args.no_align, wanted)
    if not separate_batch(recordings, args.output, options, args.model, args.batch_table):
        sys.exit(1)


def _inspect(args: Namespace) -> None:
    from .inspection.report import inspect_recordings

    if not inspect_recordings(*_inputs(args), args.birds, args.output):
        sys.exit(1)


def _simulate(args: Namespace) -> None:
    from vib2sound_data.simulator.group import simulate_group

    from .simulate import RECORDING, write_dataset, write_group

    if args.clips:
        splits = write_dataset(args.output, args.num_birds, args.clips, args.num_microphones, args.seed)
        print(f"{args.output}: " + ", ".join(f"{clips} {split} clips" for split, clips in splits.items()))
        return
    write_group(simulate_group(args.num_birds, args.seconds, args.num_microphones, args.seed), args.output)
    print(f"{args.output / RECORDING}: separate it with --microphones 1-{args.num_microphones}; the truth is beside it")
