"""The benchmarks that set refnet against JAX, PyTorch and BLAS."""

from refnet.activations import PAPER_BELLS
from scripts.benchmarks.race import Entry, race
from scripts.benchmarks.results import Case, Row, duration, summary

DTYPES = ("float32", "float64")

# Layer sizes, the batch size, a plain activation and a bell.
TABLE_NETWORKS = [
    ((8, 16, 1), 32, "relu", "b-tanh"),
    ((11, 32, 1), 64, "silu", "b-relu"),
    ((20, 64, 1), 256, "tanh", "b-gelu"),
    ((30, 64, 10), 128, "gelu", "b-silu"),
    ((100, 128, 1), 256, "relu", "b-tanh"),
    ((12, 24, 24, 3), 32, "tanh", "b-relu"),
    ((50, 64, 64, 1), 128, "relu", "b-gelu"),
    ((100, 128, 128, 10), 64, "gelu", "b-tanh"),
    ((100, 128, 128, 10), 256, "relu", "b-relu"),
]

different_losses = []  # the cases in which the contestants did not do the same work


def _contest(options, label, work, arguments, variants, loss_factor, cores=None, of_blas=False):
    """refnet's case against the fastest of the frameworks' variants."""
    ours = Entry("refnet", "", cores)
    peers = [Entry("jax", variant, cores) for variant in variants]
    if options.torch:
        peers.append(Entry("torch", "", cores))
    limits = [Entry("blas", "", cores)] if of_blas else []
    race(work, arguments, [ours, *peers, *limits], options.rounds)
    share = ours.speedup_over(limits[0]) if limits else None
    case = Case(ours.median, ours.speedup_over(min(peers, key=lambda entry: entry.median)), share)
    worst = max((ours.loss / peer.loss for peer in peers), key=lambda ratio: max(ratio, 1 / ratio))
    if not 1 / loss_factor < worst < loss_factor:
        different_losses.append(label)
    times = (f"{e.name} {duration(e.median)} (set-up {e.setup:.1f} s)" for e in (ours, *peers))
    blas = "" if share is None else f", {share:.0%} of BLAS"
    print(f"{label}: {case.ratio:.2f}×{blas}, loss ratio {worst:.3f}", *times, sep="; ")
    return case


def _peers(options):
    return "JAX or PyTorch" if options.torch else "JAX"


def _over_bells(options, title, work, bells, variants, loss_factor, *arguments, cores=None):
    def case(bell, dtype):
        label, all_arguments = f"{bell} {dtype}", (bell, dtype, *arguments)
        return _contest(options, label, work, all_arguments, variants, loss_factor, cores)

    rows = [Row(f"{title}, {t}", _peers(options), [case(b, t) for b in bells]) for t in DTYPES]
    return summary(rows)


# A single run with trained θ is chaotic, and one with trained q more so. The fewer the models,
# the wider the factor within which the losses count as the same.


def _over_shapes(options, shapes, dtypes, networks, variants):
    rows = []
    for sizes, batch_size, *activations in shapes:
        title, cases = f"{'-'.join(map(str, sizes))}, batches of {batch_size}", []
        for name in activations:
            for dtype in dtypes:
                work = "table_epochs", (sizes, name, batch_size, dtype, networks)
                label = f"{title}, {name} {dtype}"
                cases.append(_contest(options, label, *work, variants, 1.5, 1, of_blas=True))
        rows.append(Row(title, _peers(options), cases))
    return summary([*rows, Row("all", _peers(options), [c for row in rows for c in row.cases])])


def table_networks(options):
    """The networks that `fit` trains, in minibatches on one core"""
    return _over_shapes(options, TABLE_NETWORKS, DTYPES, 1, ("units", "samples"))


def ten_networks(options):
    """Ten small networks of one shape in float32, on one core"""
    shapes = [shape for shape in TABLE_NETWORKS if max(shape[0]) <= 64 and shape[0][-1] < 10]
    variants = "units vmap", "samples vmap", "units map", "samples map"
    return _over_shapes(options, shapes, ["float32"], 10, variants)


def sweep(options):
    """The paper's regression sweep, a bell at a time"""
    work = "regression_sweep", PAPER_BELLS, ("map", "vmap"), 1.1, options.targets
    return _over_bells(options, "the sweep", *work)


def one_model(options):
    """One 1-10-1 model on one core, call overhead included"""
    return _over_bells(options, "one 1-10-1 model", "one_model", PAPER_BELLS, ("",), 1.5, cores=1)


def trained_q(options):
    """Training θ and q: two QBNNs on one core"""
    work = "trained_q", ("b-repu", "b-spline"), ("map", "vmap"), 2.0
    return _over_bells(options, "trained θ and q", *work, cores=1)


def mnist(options):
    """An epoch of the 784-1024-10 network in float32"""
    rows = []
    for dense, title in (False, "an MNIST epoch"), (True, "MNIST on dense inputs"):
        cases = []
        for bell in "b-relu", "b-tanh", "b-gelu":
            work = "mnist_epoch", (bell, options.mnist, dense), ("units", "samples"), 1.02
            cases.append(_contest(options, f"{title}, {bell}", *work, of_blas=dense))
        rows.append(Row(title, _peers(options), cases))
    return summary(rows)
