"""Sound fused kernels in PyTorch, as people write them: load, compute in float32, store.

A planted bug is a subclass that changes one step.
"""

import math

import torch
import torch.nn.functional as F


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)


class Kernel:
    """`formula` is the user's plain reference, and `name` refnet's own for the same."""

    name = ""

    def args(self, dtype):
        return tuple(a.to(getattr(torch, dtype)) if is_float(a) else a for a in self.inputs())

    def load(self, tensor):
        return tensor if tensor.dtype == torch.float64 else tensor.float()

    def load_upstream(self, tensor):
        return self.load(tensor)

    def store(self, result, like):
        return result.to(like.dtype)

    def __call__(kernel, *args):
        loaded = lambda: [kernel.load(a) if is_float(a) else a for a in args]  # noqa: E731

        class Fused(torch.autograd.Function):
            @staticmethod
            def forward(ctx, *_):
                return kernel.store(kernel.forward(*loaded()), args[0])

            @staticmethod
            def backward(ctx, dy):
                gradients = kernel.backward(kernel.load_upstream(dy), *loaded())
                stored = [kernel.store(g, a) for g, a in zip(gradients, args, strict=False)]
                return *stored, *[None] * (len(args) - len(stored))

        return Fused.apply(*args)


def is_float(thing):
    return torch.is_tensor(thing) and thing.is_floating_point()


def over_rows(terms):
    return terms.reshape(-1, terms.shape[-1]).sum(0)


def row_mean(x):
    return x.mean(-1, keepdim=True)


def row_sum(x):
    return x.sum(-1, keepdim=True)


class SwiGLU(Kernel):
    name = "swiglu"

    def inputs(self):
        return normal(6, 70), normal(6, 70, seed=1)

    def formula(self, a, b):
        return a * torch.sigmoid(a) * b

    def gate(self, a):
        return a * torch.sigmoid(a)

    def slope(self, a):
        s = torch.sigmoid(a)
        return s * (1 + a * (1 - s))

    def forward(self, a, b):
        return self.gate(a) * b

    def backward(self, dy, a, b):
        return dy * b * self.slope(a), dy * self.gate(a)


class GEGLU(SwiGLU):
    name = "geglu"

    def formula(self, a, b):
        return F.gelu(a) * b

    def gate(self, a):
        return a * (1 + torch.erf(a / math.sqrt(2))) / 2

    def slope(self, a):
        return (1 + torch.erf(a / math.sqrt(2))) / 2 + a * torch.exp(-a * a / 2) / math.sqrt(
            math.tau
        )


class Softcap(Kernel):
    name = "softcap"

    def inputs(self):
        return 10 * normal(6, 70), 30.0

    def formula(self, x, cap):
        return cap * torch.tanh(x / cap)

    forward = formula

    def backward(self, dy, x, cap):
        return (dy * (1 - torch.tanh(x / cap) ** 2),)


class Softmax(Kernel):
    name = "softmax"

    def inputs(self):
        return (normal(2, 5, 70),)

    def formula(self, x):
        return torch.softmax(x, -1)

    def top(self, x):
        return x.amax(-1, keepdim=True)

    def forward(self, x):
        powers = torch.exp(x - self.top(x))
        return powers / row_sum(powers)

    def backward(self, dy, x):
        p = self.forward(x)
        return (p * (dy - row_sum(p * dy)),)


class LogSoftmax(Softmax):
    name = "log-softmax"

    def formula(self, x):
        return torch.log_softmax(x, -1)

    def forward(self, x):
        return x - torch.logsumexp(x, -1, keepdim=True)

    def backward(self, dy, x):
        return (dy - torch.exp(self.forward(x)) * row_sum(dy),)


class CrossEntropy(Kernel):
    name = "cross-entropy:label_smoothing=0.1"
    smoothing = 0.1

    def inputs(self):
        return normal(12, 50), torch.tensor([3, 0, -100, 49, 7, 7, 21, -100, 30, 1, 44, 12])

    def formula(self, logits, labels):
        return F.cross_entropy(logits, labels, label_smoothing=0.1)

    def counted(self, labels):
        return (labels != -100)[:, None]

    def count(self, labels):
        return self.counted(labels).sum()

    def target(self, logits, labels):
        hot = F.one_hot(labels.clamp(min=0), logits.shape[-1]).to(logits.dtype)
        return (1 - self.smoothing) * hot + self.smoothing / logits.shape[-1]

    def log_p(self, logits):
        return logits - torch.logsumexp(logits, -1, keepdim=True)

    def forward(self, logits, labels):
        terms = self.target(logits, labels) * self.log_p(logits) * self.counted(labels)
        return -terms.sum() / self.count(labels)

    def backward(self, dy, logits, labels):
        difference = self.log_p(logits).exp() - self.target(logits, labels)
        return (dy * difference * self.counted(labels) / self.count(labels),)


class RMSNorm(Kernel):
    name = "rmsnorm"

    def inputs(self):
        return normal(3, 7, 96), 1 + normal(96, seed=1) / 4, 1e-6

    def formula(self, x, weight, eps):
        return x * torch.rsqrt(row_mean(x * x) + eps) * weight

    def rstd(self, x, eps):
        return torch.rsqrt(row_mean(x * x) + eps)

    def forward(self, x, weight, eps):
        return x * self.rstd(x, eps) * weight

    def dx(self, g, n, rstd):
        return rstd * (g - n * row_mean(g * n))

    def dweight(self, terms):
        return over_rows(terms)

    def backward(self, dy, x, weight, eps):
        rstd = self.rstd(x, eps)
        return self.dx(dy * weight, x * rstd, rstd), self.dweight(dy * x * rstd)


class LayerNorm(Kernel):
    name = "layernorm"

    def inputs(self):
        return normal(3, 7, 96), 1 + normal(96, seed=1) / 4, normal(96, seed=2), 1e-5

    def formula(self, x, weight, bias, eps):
        centred = x - row_mean(x)
        return centred / torch.sqrt(row_mean(centred**2) + eps) * weight + bias

    def centred(self, x):
        return x - row_mean(x)

    def variance(self, x):
        return row_mean(self.centred(x) ** 2)

    def forward(self, x, weight, bias, eps):
        return self.centred(x) * torch.rsqrt(self.variance(x) + eps) * weight + bias

    def dx(self, g, n, rstd):
        return rstd * (g - row_mean(g) - n * row_mean(g * n))

    def backward(self, dy, x, weight, bias, eps):
        rstd = torch.rsqrt(self.variance(x) + eps)
        n = self.centred(x) * rstd
        return self.dx(dy * weight, n, rstd), over_rows(dy * n), over_rows(dy)


class Attention(Kernel):
    """Causal, with grouped keys. As in flash attention, backward rebuilds P from the log-sum."""

    name = "attention:is_causal=True"

    def inputs(self):
        return normal(2, 4, 11, 16), normal(2, 2, 11, 16, seed=1), normal(2, 2, 11, 16, seed=2)

    def formula(self, q, k, v):
        k, v = k.repeat_interleave(2, 1), v.repeat_interleave(2, 1)
        future = torch.ones(11, 11).triu(1).bool()
        return torch.softmax((q @ k.mT / 4).masked_fill(future, -math.inf), -1) @ v

    def scale(self, q):
        return q.shape[-1] ** -0.5

    def spread(self, x):
        return x.repeat_interleave(2, 1)

    def gather(self, d):
        return d.unflatten(1, (-1, 2)).sum(2)

    def masked(self, scores):
        return scores.masked_fill(torch.ones(scores.shape[-2:]).triu(1).bool(), -math.inf)

    def scores(self, q, k):
        return self.masked(q @ self.spread(k).mT * self.scale(q))

    def forward(self, q, k, v):
        return torch.softmax(self.scores(q, k), -1) @ self.spread(v)

    def rebuilt(self, q, k):
        scores = self.scores(q, k)
        return torch.exp(scores - torch.logsumexp(scores, -1, keepdim=True))

    def delta(self, dy, y):
        return row_sum(dy * y)

    def backward(self, dy, q, k, v):
        p = self.rebuilt(q, k)
        ds = p * (dy @ self.spread(v).mT - self.delta(dy, self.forward(q, k, v))) * self.scale(q)
        return ds @ self.spread(k), self.gather(ds.mT @ q), self.gather(p.mT @ dy)


class FlashAttention(Attention):
    """Also sound: P and the saved output are rounded to the inputs' type, for the tensor cores."""

    def load(self, tensor):
        self.dtype = tensor.dtype
        return super().load(tensor)

    def rounded(self, x):
        return x.to(self.dtype).to(x.dtype)

    def forward(self, q, k, v):
        scores = self.scores(q, k)
        powers = torch.exp2((scores - scores.amax(-1, keepdim=True)) * math.log2(math.e))
        return self.rounded(self.rounded(powers) @ self.spread(v) / row_sum(powers))

    def rebuilt(self, q, k):
        scores = self.masked(q * self.scale(q) * math.log2(math.e) @ self.spread(k).mT)
        log_sum = torch.logsumexp(self.scores(q, k), -1, keepdim=True)
        return self.rounded(torch.exp2(scores - log_sum * math.log2(math.e)))


class SoftmaxFromOutput(Softmax):
    """Also sound: backward reads the output as it was stored."""

    def store(self, result, like):
        self.dtype = like.dtype
        return super().store(result, like)

    def backward(self, dy, x):
        p = self.forward(x).to(self.dtype).to(x.dtype)
        return (p * (dy - row_sum(p * dy)),)


class RMSNormRowByRow(RMSNorm):
    """Also sound: many rows, added to the weight's gradient one at a time."""

    def inputs(self):
        return normal(600, 32), 1 + normal(32, seed=1) / 4, 1e-6

    def dweight(self, terms):
        return sum(terms)


SOUND = [SwiGLU, GEGLU, Softcap, Softmax, LogSoftmax, CrossEntropy, RMSNorm, LayerNorm, Attention]
SOUND += [FlashAttention, SoftmaxFromOutput, RMSNormRowByRow]


def bugs_in(namespace):
    """The kernels that a module defines."""
    classes = [thing for thing in namespace.values() if isinstance(thing, type)]
    return [one for one in classes if one.__module__ == namespace["__name__"]]
