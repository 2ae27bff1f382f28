"""The lists in docs/api.md and docs/commands.md, from the code's own signatures and help."""

import argparse
import importlib
import inspect

import refnet
from refnet.cli import COMMANDS
from refnet.cli.table_options import add_table_arguments
from scripts.manual_parts._blocks import replace_block, table

GROUPS = {
    "[Activations](activations.md)": (
        "activation activation_names bell tabulate register Activation Hinge Sigmoidal Parameter"
    ),
    "[PyTorch and JAX](bridges.md)": "to_torch to_jax",
    "[Networks and training](optimizers.md)": (
        "mlp qbnn unfold train predict Adam Momentum Network History DivergenceError"
    ),
    "[Quadrature](quadrature.md)": "quadrature_rule quadrature_series solve_qbnn",
    "[Checking gradients](checking-gradients.md)": "check check_torch check_jax gradcheck",
    "[Barycentric plots](barycentric.md)": "barycentric plot_barycentric Watcher load_glass",
    "[Your own data](comparing.md)": "read_table compare fit save load Table Comparison Model",
}
NOT_CALLED = ("Activation", "Hinge", "Sigmoidal", "History", "DivergenceError")
RETURNED = ("Table", "Comparison", "Model")

GUIDES = {
    "reproduce": "results.md",
    "check": "checking-gradients.md#from-the-shell",
    "vectors": "checking-gradients.md#other-languages",
    "compare": "comparing.md",
    "fit": "models.md",
    "predict": "models.md#what-predict-writes",
    "plot": "activations.md",
    "watch": "barycentric.md",
}


def summary(documented):
    return inspect.getdoc(documented).partition("\n")[0]


def name_entry(name):
    member, call = getattr(refnet, name), ""
    if name not in NOT_CALLED + RETURNED:
        parameters = inspect.signature(member).parameters.values()
        call = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    source = member.__module__.replace(".", "/")
    return f"- `{name}{call}`<br>{summary(member)} ([source](../{source}.py))"


def arguments_of(add_arguments):
    parser = argparse.ArgumentParser(add_help=False)
    add_arguments(parser)
    return parser._actions


def argument_row(action):
    value = ", ".join(action.choices) if action.choices else action.metavar or action.dest.upper()
    value = " ".join(value) if isinstance(value, tuple) else value
    words = [", ".join(action.option_strings)] + [value] * (action.nargs != 0)
    more = " ..." if action.nargs in ("*", "+") else ""
    meaning = (action.help or "") % vars(action)
    return f"`{' '.join(words).strip()}{more}`", meaning.replace("|", r"\|")


def command_entry(name):
    module = importlib.import_module(f"refnet.cli.{name}")
    shared = {(*a.option_strings, a.help) for a in arguments_of(add_table_arguments)}
    own = [
        action
        for action in arguments_of(module.add_arguments)
        if not action.option_strings or (*action.option_strings, action.help) not in shared
    ]
    rows = table(("argument", "meaning"), map(argument_row, own))
    return f"## refnet {name}\n\n{summary(module)} See [the guide]({GUIDES[name]}).\n\n{rows}"


def generate(docs):
    sections = [
        f"## {title}\n\n" + "\n".join(map(name_entry, names.split()))
        for title, names in GROUPS.items()
    ]
    replace_block(docs / "api.md", "names", "\n\n".join(sections))
    replace_block(docs / "commands.md", "commands", "\n\n".join(map(command_entry, COMMANDS)))
