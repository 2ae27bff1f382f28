"""Every plot that refnet makes for the user shows in a real Jupyter kernel, and shows once."""

from pathlib import Path

from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

SETUP = """
import numpy as np, refnet
x = np.random.default_rng(0).normal(size=(20, 2))
report = refnet.check("tanh", grad=lambda x: 1 - np.tanh(x) ** 2)
signal = refnet.signal(refnet.mlp([2, 3, 1], "tanh", seed=0), x)
"""
PLOTS = [
    "report.plot()",  # first, as nothing has yet used pyplot
    "report.plot().figure",
    "figure = signal.plot()",
    """
watcher = refnet.Watcher(labels="ab", live=True)
watcher(1, [0.4, 0.5]), watcher(2, [0.1, 0.9])
""",
]


def test_each_plot_shows_once(monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = new_notebook(cells=[new_code_cell(code) for code in (SETUP, *PLOTS)])
    NotebookClient(notebook).execute(cwd=Path(__file__).parents[2])
    pictures = [
        sum("image/png" in output.get("data", ()) for output in cell.outputs)
        for cell in notebook.cells
    ]
    assert pictures == [0, 1, 1, 1, 1]
