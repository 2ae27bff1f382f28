import numpy as np
import pytest

import refnet
from refnet.cli.options import parse_activation

MINE = """
import numpy as np
import refnet

class Mish(refnet.Hinge):
    beta = refnet.Parameter(2.0)
    def value(self, x):
        return np.logaddexp(0, self.beta * x) / self.beta
    def slope(self, x):
        return 1 / (1 + np.exp(-self.beta * x))

class Half(refnet.Activation):
    def value(self, x):
        return x

class Slip(Half):
    def slope(self, x):
        return nump.ones_like(x)

def plain(x):
    return x
"""


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MINE)
    return tmp_path / "mine.py"


def test_a_class_in_a_file_is_an_activation_and_hides_no_built_in():
    assert parse_activation("mine.py:Mish:beta=4")(0.0) == pytest.approx(np.log(2) / 4)
    assert parse_activation("mish")(0.0) == 0


@pytest.mark.parametrize("text", ["mine.py:b-Mish", "mine.py:b-mish", "b-mine.py:Mish"])
def test_its_bell(text):
    expected = refnet.bell(parse_activation("mine.py:Mish"), theta=0.5)
    assert parse_activation(f"{text}:theta=0.5") == expected


def test_an_edit_is_seen_at_once(mine):
    parse_activation("mine.py:Mish")
    mine.write_text(MINE.replace("2.0", "3.0"))
    assert parse_activation("mine.py:Mish").beta == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mine.py", "say which class"),
        ("other.py:Mish", "there is no file other.py"),
        ("mine.py:Serf", "has no 'Serf'.*it has Mish, Half, Slip"),
        ("mine.py:plain", "is no activation"),
        ("mine.py:Half", "must define slope"),
        ("mine.py:Slip", "fails: NameError"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(ValueError, match=message):
        parse_activation(text)
