"""The planted bugs on which `check_op` was developed."""

import math

import torch
import torch.nn.functional as F

from validation.oracle.fused import kernels
from validation.oracle.fused.kernels import row_mean, row_sum


def as_if_contiguous(tensor):
    strides = torch.empty(tensor.shape).stride()
    return tensor.as_strided(tensor.shape, strides, 0)


class SlopeLacksItsSecondTerm(kernels.SwiGLU):
    def slope(self, a):
        return torch.sigmoid(a)


class SlopeIsZeroForLargeGates(kernels.SwiGLU):
    def slope(self, a):
        return super().slope(a) * (a < 20)


class SigmoidAsARatioOfExponentials(kernels.SwiGLU):
    def gate(self, a):
        return a * a.exp() / (1 + a.exp())


class InputStridesIgnored(kernels.SwiGLU):
    def load(self, tensor):
        return super().load(as_if_contiguous(tensor))

    def load_upstream(self, tensor):
        return super().load(tensor)


class GradientStoredOverTheInput(kernels.SwiGLU):
    def store(self, result, like):
        self.stores = getattr(self, "stores", 0) + 1
        return like.data.copy_(result) if self.stores % 3 == 2 else super().store(result, like)


class SlopeOfTheTanhApproximation(kernels.GEGLU):
    def slope(self, a):
        return torch.ops.aten.gelu_backward(torch.ones_like(a), a, approximate="tanh")


class CapSlopeTakenAtTheRawInput(kernels.Softcap):
    def backward(self, dy, x, cap):
        return (dy * (1 - torch.tanh(x) ** 2),)


class NoMaximumTakenAway(kernels.Softmax):
    def top(self, x):
        return 0


class RunningMaximumStartsAtZero(kernels.Softmax):
    def top(self, x):
        return super().top(x).clamp(min=0)


class OnlyTheJacobiansDiagonal(kernels.Softmax):
    def backward(self, dy, x):
        p = self.forward(x)
        return (dy * p * (1 - p),)


class LastBlockLeftOutOfTheSum(kernels.LogSoftmax):
    def backward(self, dy, x):
        return (dy - torch.exp(self.forward(x)) * row_sum(dy[..., :64]),)


class MeanOverIgnoredRowsToo(kernels.CrossEntropy):
    def count(self, labels):
        return len(labels)


class LossOnlyIfAGradientIsWanted(kernels.CrossEntropy):  # linkedin/Liger-Kernel 507
    def __call__(self, logits, labels):
        return super().__call__(logits, labels) * logits.requires_grad


class UpstreamTakenForOne(kernels.CrossEntropy):
    def backward(self, dy, logits, labels):
        return super().backward(1, logits, labels)


class SmoothingForgottenInBackward(kernels.CrossEntropy):
    def backward(self, dy, logits, labels):
        difference = self.log_p(logits).exp() - F.one_hot(labels.clamp(min=0), 50)
        return (dy * difference * self.counted(labels) / self.count(labels),)


class EpsilonOutsideTheRoot(kernels.RMSNorm):
    def rstd(self, x, eps):
        return 1 / (row_mean(x * x).sqrt() + eps)


class EpsilonHardCoded(kernels.RMSNorm):
    def rstd(self, x, eps):
        return super().rstd(x, 1e-5)


class NormTreatedAsAConstant(kernels.RMSNorm):
    def dx(self, g, n, rstd):
        return rstd * g


class UpstreamStridesIgnored(kernels.RMSNorm):
    def load_upstream(self, tensor):
        return self.load(as_if_contiguous(tensor))


class LastRowMissingFromTheWeightGradient(kernels.RMSNorm):
    def dweight(self, terms):
        return terms.flatten(0, -2)[:-1].sum(0)


class UnbiasedVariance(kernels.LayerNorm):
    def variance(self, x):
        return x.var(-1, keepdim=True)


class MeanOfTheGradientKept(kernels.LayerNorm):
    def dx(self, g, n, rstd):
        return rstd * (g - n * row_mean(g * n))


class CausalMaskOffByOne(kernels.Attention):
    def masked(self, scores):
        return scores.masked_fill(torch.ones(scores.shape[-2:]).triu(2).bool(), -math.inf)


class ScaleMissingFromTheKeyGradient(kernels.Attention):
    def backward(self, dy, q, k, v):
        dq, dk, dv = super().backward(dy, q, k, v)
        return dq, dk / self.scale(q), dv


class GroupsOverwriteInPlaceOfAdding(kernels.Attention):
    def gather(self, d):
        return d[:, 1::2]


BUGS = kernels.bugs_in(globals())
