"""The commands where the terminal or a pipe is cp1252, as on Windows."""

import io
import sys

import numpy as np
import pytest

from refnet.cli import COMMANDS, main


@pytest.fixture
def in_cp1252(monkeypatch):
    def run(*arguments):
        streams = [io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True) for _ in range(2)]
        monkeypatch.setattr(sys, "stdout", streams[0])
        monkeypatch.setattr(sys, "stderr", streams[1])
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        assert status == 0
        return [stream.buffer.getvalue().decode("cp1252") for stream in streams]

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_help(in_cp1252, command):
    assert in_cp1252(command, "--help")[0].startswith(f"usage: refnet {command}")


def test_names_are_spelled_out_and_files_keep_them(in_cp1252, tmp_path):
    table, model, out = (tmp_path / name for name in ("t.csv", "m.npz", "out.csv"))
    rows = [f"{x:.3f},{'β' if x > 0 else 'é'}" for x in np.random.default_rng(0).normal(size=40)]
    table.write_text("\n".join(["θ,y", *rows]), encoding="utf-8")
    quick = [table, "--target", "y", "--epochs", "2", "--hidden", "2", "--backend", "numpy"]

    said, _ = in_cp1252("compare", *quick, "--activations", "relu", "--out", tmp_path / "c")
    assert "Inputs (1): theta" in said
    assert "±" in said

    in_cp1252("fit", *quick, "--out", model)
    said, notice = in_cp1252("predict", model, table)
    assert "p(é),p(beta)" in said
    assert "--out keeps them" in notice
    in_cp1252("predict", model, table, "--out", out)
    assert "p(é),p(β)" in out.read_text(encoding="utf-8")
