"""The differentiable layers of `torch.nn` with arguments for them, and faults to plant in them."""

import copy

import torch
from torch import nn


def normal(*shape):
    return torch.randn(shape)


def shares(*shape):
    return torch.randn(shape).softmax(-1)


def signs(*shape):
    return torch.randn(shape).sign()


def labels(count, classes):
    return torch.randint(classes, (count,))


def unpooling(axes):
    pool = getattr(nn, f"MaxPool{axes}d")(2, return_indices=True)
    return getattr(nn, f"MaxUnpool{axes}d")(2), *pool(image(axes))


def image(axes):
    return normal(3, 4, *{1: (12,), 2: (6, 8), 3: (4, 4, 6)}[axes])


def _of_each_rank(names, *settings):
    def maker(name, axes):
        return lambda: (getattr(nn, name)(*settings), image(axes))

    pairs = ((f"{name}{axes}d", axes) for name in names.split() for axes in (1, 2, 3))
    return {name: maker(name, axes) for name, axes in pairs if hasattr(nn, name)}


def _alike(names, settings, arguments):
    def maker(name):
        return lambda: (getattr(nn, name)(*settings), *arguments())

    return {name: maker(name) for name in names.split() if hasattr(nn, name)}


def _encoder():
    return nn.TransformerEncoderLayer(8, 2, 16)


def _decoder():
    return nn.TransformerDecoderLayer(8, 2, 16)


ACTIVATIONS = """CELU ELU GELU GLU Hardshrink Hardsigmoid Hardswish Hardtanh Identity LeakyReLU
LogSigmoid Mish PReLU RReLU ReLU ReLU6 SELU SiLU Sigmoid Softplus Softshrink Softsign Tanh
Tanhshrink Dropout AlphaDropout"""

# Each gives the layer, and then its arguments.
LAYERS = {
    **_alike(ACTIVATIONS, (), lambda: [normal(5, 12)]),
    **_alike("Softmax Softmin LogSoftmax", (-1,), lambda: [normal(5, 12)]),
    **_alike("Softmax2d Flatten FeatureAlphaDropout", (), lambda: [image(2)]),
    **_alike("Threshold", (0.1, -0.5), lambda: [normal(5, 12)]),
    **_alike("Linear", (12, 7), lambda: [normal(5, 12)]),
    **_alike("SyncBatchNorm", (12,), lambda: [normal(5, 12)]),
    **_alike("LinearCrossEntropyLoss", (6, 9), lambda: [normal(5, 6), labels(5, 9)]),
    **_alike("LazyLinear", (7,), lambda: [normal(5, 12)]),
    **_alike("Bilinear", (6, 4, 3), lambda: [normal(5, 6), normal(5, 4)]),
    **_alike("LayerNorm RMSNorm", (12,), lambda: [normal(5, 12)]),
    **_alike("GroupNorm", (2, 4), lambda: [image(2)]),
    **_alike("LocalResponseNorm CrossMapLRN2d", (3,), lambda: [image(2)]),
    **_alike("PixelShuffle PixelUnshuffle ChannelShuffle Unfold", (2,), lambda: [image(2)]),
    **_alike("Upsample UpsamplingNearest2d UpsamplingBilinear2d", ((9, 11),), lambda: [image(2)]),
    **_alike("Unflatten", (1, (3, 4)), lambda: [normal(5, 12)]),
    **_alike("Fold", ((4, 5), 2), lambda: [normal(3, 8, 12)]),
    **_alike("Embedding EmbeddingBag", (10, 6), lambda: [torch.randperm(20).view(4, 5) % 10]),
    **_alike("CosineSimilarity PairwiseDistance", (), lambda: [normal(5, 12), normal(5, 12)]),
    **_alike("RNN LSTM GRU", (6, 5, 2), lambda: [normal(4, 3, 6)]),
    **_alike("RNNCell GRUCell", (6, 5), lambda: [normal(3, 6), normal(3, 5)]),
    **_alike("LSTMCell", (6, 5), lambda: [normal(3, 6), (normal(3, 5), normal(3, 5))]),
    **_alike("MultiheadAttention", (8, 2), lambda: [normal(5, 2, 8) for _ in range(3)]),
    **_of_each_rank("Conv ConvTranspose", 4, 5, 3),
    **_of_each_rank("LazyConv LazyConvTranspose", 5, 3),
    **_of_each_rank("BatchNorm", 4),
    **_of_each_rank("InstanceNorm", 4, 1e-5, 0.1, True, True),
    **_of_each_rank("LazyBatchNorm LazyInstanceNorm Dropout"),
    **_of_each_rank("MaxPool AvgPool AdaptiveMaxPool AdaptiveAvgPool", 2),
    **_of_each_rank("LPPool", 2, 2),
    **_of_each_rank("FractionalMaxPool", 2, 2),
    **_of_each_rank("ReflectionPad ReplicationPad ZeroPad CircularPad", 1),
    **_of_each_rank("ConstantPad", 1, 0.5),
    **{f"MaxUnpool{axes}d": lambda axes=axes: unpooling(axes) for axes in (1, 2, 3)},
    "TransformerEncoderLayer": lambda: (_encoder(), normal(5, 2, 8)),
    "TransformerDecoderLayer": lambda: (_decoder(), normal(5, 2, 8), normal(4, 2, 8)),
    "TransformerEncoder": lambda: (
        nn.TransformerEncoder(_encoder(), 2, None, False),
        normal(5, 2, 8),
    ),
    "TransformerDecoder": lambda: (
        nn.TransformerDecoder(_decoder(), 1),
        normal(5, 2, 8),
        normal(4, 2, 8),
    ),
    "Transformer": lambda: (
        nn.Transformer(8, 2, 1, 1, 16, batch_first=True),
        normal(2, 5, 8),
        normal(2, 4, 8),
    ),
    "AdaptiveLogSoftmaxWithLoss": lambda: (
        nn.AdaptiveLogSoftmaxWithLoss(16, 9, [4], 2.0),
        normal(9, 16),
        torch.arange(9),
    ),
    **_alike("L1Loss MSELoss HuberLoss SmoothL1Loss", (), lambda: [normal(5, 12), normal(5, 12)]),
    **_alike(
        "CrossEntropyLoss NLLLoss MultiMarginLoss", (), lambda: [normal(5, 12), labels(5, 12)]
    ),
    **_alike("BCELoss", (), lambda: [normal(5, 12).sigmoid(), normal(5, 12).sigmoid()]),
    **_alike(
        "BCEWithLogitsLoss MultiLabelSoftMarginLoss PoissonNLLLoss",
        (),
        lambda: [normal(5, 12), normal(5, 12).sigmoid()],
    ),
    **_alike("SoftMarginLoss HingeEmbeddingLoss", (), lambda: [normal(5, 12), signs(5, 12)]),
    **_alike("KLDivLoss", (None, None, "batchmean"), lambda: [shares(5, 12).log(), shares(5, 12)]),
    **_alike("GaussianNLLLoss", (), lambda: [normal(5, 12), normal(5, 12), normal(5, 12).exp()]),
    **_alike("MarginRankingLoss", (), lambda: [normal(12), normal(12), signs(12)]),
    **_alike("CosineEmbeddingLoss", (), lambda: [normal(5, 12), normal(5, 12), signs(5)]),
    **_alike(
        "TripletMarginLoss TripletMarginWithDistanceLoss",
        (),
        lambda: [normal(5, 12) for _ in range(3)],
    ),
    **_alike(
        "MultiLabelMarginLoss",
        (),
        lambda: [normal(2, 4), torch.tensor([[3, 0, -1, 1], [1, -1, 0, 0]])],
    ),
    **_alike(
        "CTCLoss",
        (),
        lambda: [normal(8, 2, 5).log_softmax(-1), 1 + torch.randint(4, (2, 3)), (8, 7), (3, 2)],
    ),
}


def without_last_row(gradient):
    kept = gradient.clone()
    kept[-1] = 0
    return kept


FAULTS = {
    "a flipped sign": torch.neg,
    "a factor of 1.1": lambda gradient: 1.1 * gradient,
    "the last row dropped": without_last_row,
    "zeros": torch.zeros_like,
}


def made(name, dtype="float32", training=True, seed=0):
    """The layer, a copy of it, and their arguments."""
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        layer, *args = LAYERS[name]()
        if "Lazy" in name:
            layer(*args)
    kind = getattr(torch, dtype)
    layer = layer.to(kind).train(training)
    return layer, copy.deepcopy(layer), converted(tuple(args), kind)


def converted(thing, kind):
    if isinstance(thing, tuple):
        return tuple(converted(part, kind) for part in thing)
    return thing.to(kind) if torch.is_tensor(thing) and thing.is_floating_point() else thing


def plant(layer, fault, place):
    """Spoil the gradient of one parameter, and return its name. `place` wraps around."""
    parameters = list(layer.named_parameters())
    name, parameter = parameters[place % len(parameters)]
    parameter.register_hook(lambda gradient: None if gradient is None else FAULTS[fault](gradient))
    return name
