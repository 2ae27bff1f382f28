"""Planted bugs that were written once `check_op` was finished.

One has changed it since: the largest inputs grew from 2¹³ to 2¹⁶, for `MaskOfMinusTenThousand`.
A comment names the tracker's thread where a bug of that kind was reported.
"""

import math

import torch

from validation.oracle.fused import kernels
from validation.oracle.fused.kernels import normal, over_rows, row_mean, row_sum


class GateAndUpGradientsSwapped(kernels.SwiGLU):  # unslothai/unsloth 3314
    def backward(self, dy, a, b):
        return super().backward(dy, a, b)[::-1]


class GateClampedInBackwardOnly(kernels.SwiGLU):
    def backward(self, dy, a, b):
        return super().backward(dy, a.clamp(-7, 7), b)


class TailOfTheRowNotStored(kernels.SwiGLU):
    def backward(self, dy, a, b):
        da, db = super().backward(dy, a, b)
        db[-1, 68:] = 0
        return da, db


class UpstreamUsedAsScratch(kernels.SwiGLU):  # linkedin/Liger-Kernel 262
    def load_upstream(self, tensor):
        loaded = self.load(tensor).clone()
        tensor.data.zero_()
        return loaded


class DensityWithThreeDigits(kernels.GEGLU):
    def slope(self, a):
        return (1 + torch.erf(a / math.sqrt(2))) / 2 + 0.399 * a * torch.exp(-a * a / 2)


class TanhFromOneExponential(kernels.Softcap):
    def forward(self, x, cap):
        power = torch.exp(2 * x / cap)
        return cap * (power - 1) / (power + 1)


class CappedOutputNotDividedByTheCap(kernels.Softcap):
    def backward(self, dy, x, cap):
        return (dy * (1 - self.forward(x, cap) ** 2 / cap),)


class PaddingLoadedAsZero(kernels.Softmax):
    def forward(self, x):
        return super().forward(torch.nn.functional.pad(x, (0, 2)))[..., :-2]


class RunningSumNotRescaled(kernels.Softmax):
    def forward(self, x):
        first, top = self.top(x[..., :64]), self.top(x)
        total = row_sum(torch.exp(x[..., :64] - first)) + row_sum(torch.exp(x[..., 64:] - top))
        return torch.exp(x - top) / total


class LogarithmOfTheSoftmax(kernels.LogSoftmax):
    def forward(self, x):
        return torch.log(torch.softmax(x, -1) + 1e-20)


class LabelZeroTakenForPadding(kernels.CrossEntropy):
    def counted(self, labels):
        return (labels > 0)[:, None]


class ProbabilityClampedBeforeTheLogarithm(kernels.CrossEntropy):
    def log_p(self, logits):
        return super().log_p(logits).clamp(min=-100)


class FirstRowsUpstreamForAll(kernels.CrossEntropy):  # linkedin/Liger-Kernel 968
    name = "cross-entropy:label_smoothing=0.1,reduction=none"

    def formula(self, logits, labels):
        options = {"label_smoothing": 0.1, "reduction": "none"}
        return torch.nn.functional.cross_entropy(logits, labels, **options)

    def forward(self, logits, labels):
        return self.formula(logits, labels)

    def backward(self, dy, logits, labels):
        return super().backward(dy[0] * self.count(labels), logits, labels)


class SmoothingOverTheOtherClasses(kernels.CrossEntropy):
    def target(self, logits, labels):
        is_label = super().target(logits, labels) > 0.5
        return is_label * logits.new_tensor(0.9) + ~is_label * logits.new_tensor(0.1 / 49)


class IgnoredRowsGetAGradient(kernels.CrossEntropy):
    def backward(self, dy, logits, labels):
        stray = self.log_p(logits).exp() * ~self.counted(labels) / self.count(labels)
        return (super().backward(dy, logits, labels)[0] + dy * stray,)


class NoGradientForTheWeight(kernels.RMSNorm):  # unslothai/unsloth 4533
    def dweight(self, terms):
        return 0 * over_rows(terms)


class OffsetOfTheWeightLeftOutOfBackward(kernels.RMSNorm):  # linkedin/Liger-Kernel 74
    name = "rmsnorm:offset=1.0"

    def formula(self, x, weight, eps):
        return super().formula(x, 1 + weight, eps)

    forward = formula


class AccumulatorNotZeroed(kernels.RMSNorm):  # flagos-ai/FlagGems 1084
    left = 0

    def dweight(self, terms):
        total, self.left = over_rows(terms) + self.left, terms[0, 0].clone()
        return total.to(terms.dtype)


class EpsilonLeftOutOfBackward(kernels.RMSNorm):
    def backward(self, dy, x, weight, eps):
        return super().backward(dy, x, weight, 1e-30)


class PaddingCountedInTheVariance(kernels.LayerNorm):  # unslothai/unsloth 1867
    def variance(self, x):
        return super().variance(x) + (128 - 96) / 96 * row_mean(x) ** 2


class WeightAppliedAfterTheMeans(kernels.LayerNorm):
    def backward(self, dy, x, weight, bias, eps):
        dx, *others = super().backward(dy, x, torch.ones_like(weight), bias, eps)
        return dx * weight, *others


class MaskOfMinusTenThousand(kernels.Attention):  # NVIDIA/Megatron-LM 132
    def masked(self, scores):
        return scores.masked_fill(torch.ones(scores.shape[-2:]).triu(1).bool(), -1e4)


class BackwardIsNotCausal(kernels.Attention):  # meta-pytorch/MSLK 263
    def rebuilt(self, q, k):
        return torch.softmax(q @ self.spread(k).mT * self.scale(q), -1)


class DeltaReadBeforeItIsWritten(kernels.Attention):  # Dao-AILab/flash-attention 2481
    def delta(self, dy, y):
        delta = super().delta(dy, y)
        delta[-1, -1, -1] = 0
        return delta


class PaddedKeysOverflowInBackward(kernels.Attention):  # Dao-AILab/flash-attention 334
    def inputs(self):
        return 3 * normal(2, 4, 11, 16), *(3 * normal(2, 2, 11, 16, seed=n) for n in (1, 2))

    def backward(self, dy, q, k, v):
        dq, dk, dv = super().backward(dy, q, k, v)
        of_padding = torch.exp(0 - torch.logsumexp(self.scores(q, k), -1, keepdim=True))
        return dq + 0 * of_padding, dk, dv


BUGS = kernels.bugs_in(globals())
