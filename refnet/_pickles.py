"""Kept only so that estimators pickled by released versions still open.

A pickle names the module and class of each object, and lists its attributes. So the classes in
the pickles of `tests/released` keep their names, and a module that has moved is entered here.
An attribute that is newer than a pickle falls back on its default in the class.
"""

import sys

from refnet.nn import network, optimizers

sys.modules["refnet.network"] = network
sys.modules["refnet.optimizers"] = optimizers
