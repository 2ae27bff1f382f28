"""A table with categories and gaps

The task is to predict the rents of made-up flats. The table has a column of district names, some
missing floor areas, a typing mistake and a listing number. `refnet.fit` takes the columns as they
are, reports how it prepared them, and predicts a rent for every new row.
"""

import numpy as np
from matplotlib.figure import Figure

import refnet

rng = np.random.default_rng(0)
RATES = {"centre": 22, "harbour": 16, "suburb": 10}  # a square metre's rent
NOISE = 60


def flats(count):
    district, area = rng.choice(list(RATES), count), rng.uniform(25, 130, count)
    rooms = np.round(area / 28 + rng.normal(0, 0.3, count))
    rent = 200 + area * [RATES[name] for name in district] + rng.normal(0, NOISE, count)
    area[rng.random(count) < 0.15] = np.nan
    listing = [f"L{number}" for number in rng.permutation(count)]
    return {"listing": listing, "district": district, "area": area, "rooms": rooms}, rent


table, rent = flats(600)
table["area"][0] = 85_000
model = refnet.fit(table, rent, target="rent", notify=lambda text: None)
print(model.summary())

new, truth = flats(300)
found, has_area = model.predict(new), ~np.isnan(new["area"])
figure = Figure(figsize=(8, 3.6), layout="constrained")
axes = figure.subplots(1, 2, sharex=True, sharey=True)
for ax, rows, title in zip(
    axes, (has_area, ~has_area), ("area given", "area missing"), strict=True
):
    error = np.sqrt(np.mean((found - truth)[rows] ** 2))
    print(f"New flats, {title}: RMSE {error:.0f}, where the noise alone is {NOISE}")
    ax.axline((1000, 1000), slope=1, color="0.75", zorder=0)
    for name in RATES:
        shown = rows & (new["district"] == name)
        ax.scatter(truth[shown], found[shown], s=12, label=name)
    ax.set(title=f"{title}: RMSE {error:.0f}", xlabel="rent")
axes[0].set_ylabel("predicted rent")
axes[0].legend(frameon=False)
figure.savefig("mixed_table.png")
