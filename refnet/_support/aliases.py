"""Where released modules are now. Programs import their old paths, and pickles name them."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "activations.trough": "activations.tails.trough",
    "arrays": "_support.arrays",
    "barycentric_map": "plots.barycentric_map",
    "files": "_support.files",
    "labels": "_support.labels",
    "losses": "nn.losses",
    "network": "nn.network",
    "optimizers": "nn.optimizers",
    "oracle.adapters": "oracle.elementwise.adapters",
    "oracle.approximations": "oracle.elementwise.approximations",
    "oracle.causes": "oracle.elementwise.causes",
    "oracle.checking": "oracle.elementwise.checking",
    "oracle.differences": "oracle.scalar.differences",
    "oracle.gradient_check": "oracle.scalar.gradient_check",
    "oracle.gradient_report": "oracle.scalar.gradient_report",
    "oracle.judging": "oracle.elementwise.judging",
    "oracle.loading": "cli.functions",
    "oracle.noise": "oracle.scalar.noise",
    "oracle.objective": "oracle.scalar.objective",
    "oracle.probes": "oracle.elementwise.probes",
    "oracle.quantities": "oracle.elementwise.quantities",
    "oracle.report": "oracle.elementwise.report",
    "oracle.textbook": "oracle.elementwise.textbook",
    "oracle.tolerance": "oracle.elementwise.tolerance",
    "oracle.vectors": "oracle.elementwise.vectors",
    "projection": "approximation.projection",
    "quadrature": "approximation.quadrature",
    "reproduce.bells": "reproduce.nai.bells",
    "reproduce.evidence": "reproduce.nai.evidence",
    "reproduce.example": "reproduce.nai.example",
    "reproduce.mnist": "reproduce.nai.mnist",
    "reproduce.mnist_training": "reproduce.nai.mnist_training",
    "reproduce.published": "reproduce.nai.published",
    "reproduce.qbnn": "reproduce.nai.qbnn",
    "reproduce.quadrature": "reproduce.nai.quadrature",
    "reproduce.regression": "reproduce.nai.regression",
    "reproduce.regression_claims": "reproduce.nai.regression_claims",
    "reproduce.sweep": "reproduce.nai.sweep",
    "reproduce.transfer": "reproduce.barycentric.transfer",
    "reproduce.transfer_claims": "reproduce.barycentric.transfer_claims",
    "reproduce.transfer_figures": "reproduce.barycentric.transfer_figures",
    "reproduce.transfer_geometry": "reproduce.barycentric.transfer_geometry",
    "reproduce.transfer_lookup": "reproduce.barycentric.transfer_lookup",
    "reproduce.transfer_network": "reproduce.barycentric.transfer_network",
    "reproduce.transfer_runs": "reproduce.barycentric.transfer_runs",
    "series": "approximation.series",
    "steps": "nn.descent",
    "storage": "model.storage",
    "unfolding": "nn.unfolding",
    "version": "_support.version",
}


class Redirect:
    """An import hook that makes each old path a second name of the module that replaced it."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        is_moved = package == "refnet" and old in MOVED
        return ModuleSpec(name, self) if is_moved else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        new = MOVED[module.__name__.removeprefix("refnet.")]
        sys.modules[module.__name__] = importlib.import_module(f"refnet.{new}")
