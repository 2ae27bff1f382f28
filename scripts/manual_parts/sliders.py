"""The stills that stand for the site's sliders on GitHub and in the notebooks."""

from refnet.plots.style import save
from scripts.site.slider import still
from scripts.site.sliders import SLIDERS


def generate(docs):
    folder = docs / "figures" / "sliders"
    folder.mkdir(exist_ok=True)
    for name, slider in SLIDERS.items():
        save(still(slider), folder / f"{name}.png", dpi=100)
