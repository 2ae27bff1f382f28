"""One function, ELU with a depth α, written in the ways that people write it."""

import math

import numpy as np
from numpy import asarray

import refnet


class Plain(refnet.Hinge):
    alpha = refnet.Parameter(0.7, positive=True, trained=True)

    def value(self, x):
        return np.where(x > 0, x, self.alpha * np.expm1(x))

    def slope(self, x):
        return np.where(x > 0, 1, self.alpha * np.exp(x))

    def d_alpha(self, x):
        return np.expm1(np.minimum(x, 0))


def _below(x):
    return np.minimum(asarray(x, dtype=float), 0)


class Converting(Plain):
    def value(self, x):
        x = np.asarray(x)
        return x - _below(x) + self.alpha * self.d_alpha(x)

    def slope(self, x):
        return self.ones(x) + (x <= 0).astype(int) * (self.alpha * np.exp(_below(x)) - 1)

    @staticmethod
    def ones(x):
        return np.zeros(x.shape) + np.full(np.shape(x), 1.0)


class Masking(Plain):
    def value(self, x):
        y = np.array(x)
        y[x < 0] = self.alpha * (np.exp(x[x < 0]) - 1)
        return y + 0 * np.nan_to_num(x)

    def slope(self, x):
        y = np.ones_like(x)
        y[x <= 0] *= self.alpha * np.exp(x[x <= 0])
        return y


class Overwriting(Plain):
    def value(self, x):
        x += self.alpha * np.expm1(np.minimum(x, 0)) - np.minimum(x, 0)
        return x

    def d_alpha(self, x):
        x[x > 0] = 0
        return np.expm1(x, out=x)


class Branching(Plain):
    def value(self, x):
        depth = 1 if self.alpha == 1 else self.alpha
        return np.where(x > 0, x, depth * np.expm1(x))


class Scalar(Plain):
    def value(self, x):
        return x if x > 0 else self.alpha * math.expm1(x)


TRACEABLE = [Converting, Masking, Overwriting]
