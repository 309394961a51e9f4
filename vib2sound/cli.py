"""The `vib2sound` command. Each subcommand imports its workflow only once the arguments are parsed."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from . import __version__
from .arguments import Parser, channel_list, count, errors_as_one_line, name_list, positive, whole_number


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

    separate = commands.add_parser(
        "separate",
        help="write one track per bird and a table of who called when",
        epilog="Channels count from 1. Name at least one kind; the other defaults to the remaining channels.",
    )
    separate.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="multi-channel WAV or FLAC")
    separate.add_argument("-o", "--output", type=Path, required=True, help="gets a folder for each input")
    separate.add_argument("--microphones", type=channel_list, default=(), help="as in 1-5; tracks come from the first")
    separate.add_argument("--accelerometers", type=channel_list, default=(), help="as in 6,7")
    separate.add_argument("--birds", type=name_list, help="a name for each accelerometer, as in red,blue")
    separate.add_argument("--model", help="a checkpoint's folder or Hub id; default: the packaged model")
    separate.set_defaults(run=_separate)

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


def _demo(args: Namespace) -> None:
    from .demo import run_demo
    from .models import quieten_transformers

    quieten_transformers()
    run_demo(args.output)


def _separate(args: Namespace) -> None:
    from vib2sound_data.recording import ChannelMap

    from .models import quieten_transformers
    from .separate import separate_files

    quieten_transformers()
    channels = ChannelMap(args.microphones, args.accelerometers)
    if separate_files(args.inputs, args.output, channels, args.birds, args.model):
        sys.exit(1)


def _simulate(args: Namespace) -> None:
    from vib2sound_data.simulator.group import simulate_group

    from .simulate import RECORDING, write_dataset, write_group

    if args.clips:
        splits = write_dataset(args.output, args.num_birds, args.clips, args.num_microphones, args.seed)
        print(f"{args.output}: " + ", ".join(f"{clips} {split} clips" for split, clips in splits.items()))
        return
    channels = write_group(simulate_group(args.num_birds, args.seconds, args.num_microphones, args.seed), args.output)
    sensors = ",".join(str(channel + 1) for channel in channels.accelerometers)
    print(f"{args.output / RECORDING}: separate it with --accelerometers {sensors}; the truth is beside it")
