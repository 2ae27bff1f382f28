"""Well-known stand-ins for GELU, so that a report can say when one has been used."""

from refnet.activations import built_in

APPROXIMATIONS = {
    "gelu": {
        "the tanh approximation of GELU": built_in("gelu-tanh"),
        "the sigmoid approximation of GELU, x·σ(1.702x)": built_in("quick-gelu"),
    }
}
