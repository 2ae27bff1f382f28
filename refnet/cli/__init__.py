"""The `refnet` command. Each subcommand is the module of the same name."""

import argparse
import atexit
import gc
import importlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from refnet._support.version import __version__
from refnet.reporting.terminal import spell_out_symbols
from refnet.training import DivergenceError

COMMANDS = (
    "reproduce",
    "check",
    "check-op",
    "vectors",
    "compare",
    "fit",
    "predict",
    "plot",
    "watch",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def build_parser(names: Sequence[str] = COMMANDS) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="refnet",
        description="Activation functions: reproduce two papers, check gradients, compare on data.",
    )
    parser.add_argument("--version", action="version", version=f"refnet {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in names:
        module = importlib.import_module(f"refnet.cli.{name}".replace("-", "_"))
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. Bad input ends in one line on standard error and status 2."""
    if argv is None:
        # As a program. Searching fresh modules for garbage took a fifth of a short command.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    spell_out_symbols(sys.stdout, sys.stderr)
    words = sys.argv[1:] if argv is None else list(argv)
    # Importing the other commands would take as long as a small fit.
    named = [name for name in words[:1] if name in COMMANDS]
    args = build_parser(named or COMMANDS).parse_args(words)
    try:
        return int(args.run(args))
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough; keep Python from flushing to it at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt as stop:
        _say("interrupted", stop)
        if argv is None:  # as a program: Python would first wait for the threads that still train
            sys.stdout.flush()
            os._exit(130)
        return 130
    except MemoryError as error:
        _say(f"error: out of memory; use fewer rows, units or workers. {error}", error)
    except (ValueError, OSError, DivergenceError, NotImplementedError) as error:
        _say(f"error: {error}", error)
    return 2


def _say(message: str, error: BaseException) -> None:
    line = "; ".join([message.strip(), *getattr(error, "__notes__", ())])
    print("refnet:", " ".join(line.splitlines()), file=sys.stderr, flush=True)
