"""The `refnet` command. Each subcommand is the module of the same name."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from refnet._support.version import __version__
from refnet.training import DivergenceError

COMMANDS = ("reproduce", "check", "vectors", "compare", "fit", "predict", "plot", "watch")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="refnet",
        description="Activation functions: reproduce two papers, check gradients, compare on data.",
    )
    parser.add_argument("--version", action="version", version=f"refnet {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"refnet.cli.{name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. Bad input ends in one line on standard error and status 2."""
    args = build_parser().parse_args(argv)
    try:
        status: int = args.run(args)
        return status
    except KeyboardInterrupt:
        print("refnet: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough; keep Python from flushing to it at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, DivergenceError) as error:
        print("refnet: error:", " ".join(str(error).splitlines()), file=sys.stderr)
        return 2
