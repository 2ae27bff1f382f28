"""Turn the pictures of a Matplotlib figure into a GIF, or into a page that plays them."""

import base64
import html
import io
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import combinations
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from PIL import Image  # Pillow comes with Matplotlib, which writes its own images through it

from refnet.plots.polygon import BACKGROUND, GREY
from refnet.plots.style import FAINT, INK, PALETTE, SIGNATURE

FRAME_MILLISECONDS = 150
LAST_FRAME_MILLISECONDS = 2000


def animation_format(path: str | Path) -> str:
    """Either "gif" or "html", by the suffix of `path`."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".gif", ".html"):
        raise ValueError(f"cannot save an animation as {path}: the name must end in .gif or .html")
    return suffix.removeprefix(".")


def capture(figure: Figure) -> Image.Image:
    """The figure as it is now, in the 256 colours that a GIF allows."""
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba()))
    return picture.convert("RGB").quantize(palette=_palette(), dither=Image.Dither.NONE)


@cache
def _palette() -> Image.Image:
    """Our colours, their tints and their mixtures. A palette per frame would flicker."""
    inks = to_rgba_array([*PALETTE, INK, GREY, "black"])[:, :3]
    tints = [1 - share * (1 - ink) for ink in inks for share in np.linspace(0.1, 1, 12)]
    mixtures = [(a + b) / 2 for a, b in combinations(inks[:-1], 2)]
    grounds = to_rgba_array(["white", BACKGROUND, FAINT])[:, :3]
    palette = Image.new("P", (1, 1))
    palette.putpalette((255 * np.vstack([grounds, tints, mixtures])).round().astype("u1").tobytes())
    return palette


def gif(frames: Sequence[Image.Image]) -> bytes:
    """A GIF that rests on the last frame and then starts again."""
    durations = [FRAME_MILLISECONDS] * (len(frames) - 1) + [LAST_FRAME_MILLISECONDS]
    buffer = io.BytesIO()
    frames[0].save(
        buffer,
        format="gif",
        save_all=True,
        append_images=frames[1:],
        duration=durations,
        loop=0,
        comment=SIGNATURE,
    )
    return buffer.getvalue()


def player(frames: Sequence[Image.Image], captions: Sequence[str], title: str) -> str:
    """A page with the frames inside it, a play button and a slider. It needs no network."""
    images = [
        f'<img hidden alt="{html.escape(caption)}" src="{_data_address(frame)}">'
        for frame, caption in zip(frames, captions, strict=True)
    ]
    template = files("refnet.plots").joinpath("player.html").read_text(encoding="utf-8")
    return Template(template).substitute(
        title=html.escape(title),
        images="\n".join(images),
        last=len(frames) - 1,
        milliseconds=FRAME_MILLISECONDS,
    )


def _data_address(frame: Image.Image) -> str:
    buffer = io.BytesIO()
    frame.save(buffer, format="png")
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
