"""The Glass Identification data set, embedded as glass.csv.

B. German (1987), Glass Identification, UCI Machine Learning Repository, doi:10.24432/C5WW2P.
Licensed under CC BY 4.0 (https://creativecommons.org/licenses/by/4.0/). This copy comes from the
R package mlbench, which leaves out the column of row numbers.
"""

from importlib.resources import files

import numpy as np

from refnet._support.arrays import Array

CREDIT = (
    "Glass Identification by B. German (1987), UCI Machine Learning Repository, "
    "doi:10.24432/C5WW2P, CC BY 4.0"
)

GLASS_INPUTS = ("RI", "Na", "Mg", "Al", "Si", "K", "Ca", "Ba", "Fe")
# The data set defines a type 4 too, but has no sample of it.
GLASS_TYPES = {
    1: "float window",
    2: "non-float window",
    3: "vehicle window",
    5: "container",
    6: "tableware",
    7: "headlamp",
}


def load_glass() -> tuple[Array, Array]:
    """214 fragments of glass: their measurements, (214, 9), and their types, (214,).

    The measurements are the refractive index and the weight percent of the oxides of Na, Mg, Al,
    Si, K, Ca, Ba and Fe, unscaled. The types are 1 and 2 (building windows of float and of other
    glass), 3 (vehicle windows), 5 (containers), 6 (tableware) and 7 (headlamps).

    Data by B. German (1987), UCI Machine Learning Repository, doi:10.24432/C5WW2P, CC BY 4.0.

    >>> x, types = load_glass()
    >>> x.shape, np.unique(types).tolist()
    ((214, 9), [1, 2, 3, 5, 6, 7])
    """
    with files("refnet.data").joinpath("glass.csv").open(encoding="utf-8") as file:
        table = np.loadtxt(file, delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1].astype(np.int64)
