"""A network of bells, from scratch

From an activation to a bell, from bells to an integral, from the integral to a network, and from
its gradient to a fit of the nAI paper's example. It needs NumPy, and Matplotlib for the picture.
"""

import numpy as np
from matplotlib.figure import Figure
from numpy.polynomial import Legendre


# 1. An activation and its bell.
def sigma(x):
    return np.tanh(x)


# σ is flat at both ends, so a difference of two shifted copies is a bump g, and
# dividing by 4 gives it the area 1. B(x) = g(x/θ)/θ has the same area, and the width θ.
def bell(x, theta):
    u = x / theta
    return (sigma(u + 1) - sigma(u - 1)) / (4 * theta)


# 2. The bell's derivatives.
def sigma_slope(x):
    return 1 - np.tanh(x) ** 2


def bell_slope(x, theta):
    u = x / theta
    return (sigma_slope(u + 1) - sigma_slope(u - 1)) / (4 * theta**2)


# ∂B/∂θ, by the product rule: a wider bell is lower, and its flanks move outward.
def bell_d_theta(x, theta):
    return -(bell(x, theta) + x * bell_slope(x, theta)) / theta


# 3. Nodes tᵢ and weights ωᵢ with Σ ωᵢ f(tᵢ) ≈ ∫ f over [−1, 1]. Lobatto's rule takes both ends
# and the extrema of a Legendre polynomial.
def lobatto(n):
    p = Legendre.basis(n - 1)
    nodes = np.concatenate([[-1], p.deriv().roots().real, [1]])
    return nodes, 2 / (n * (n - 1) * p(nodes) ** 2)


# 4. The network. A narrow bell averages f near x, so f(x) ≈ ∫ f(t) B(x − t) dt, and by the rule
# f(x) ≈ Σ vᵢ B(x − tᵢ) with vᵢ = ωᵢ f(tᵢ). That is one hidden layer. Now let v and θ be learnt.
def network(params, nodes, x):
    return bell(x[:, None] - nodes, params["theta"]) @ params["v"]


def loss(params, nodes, x, y):
    return np.mean((network(params, nodes, x) - y) ** 2)


# 5. Backpropagation: the chain rule, from the loss backward. `dh` stands for ∂loss/∂h.
def gradients(params, nodes, x, y):
    z = x[:, None] - nodes  # (samples, units)
    h = bell(z, params["theta"])  # (samples, units)
    out = h @ params["v"]  # (samples,)

    dout = 2 * (out - y) / len(x)
    dv = h.T @ dout
    dh = np.outer(dout, params["v"])
    dtheta = np.sum(dh * bell_d_theta(z, params["theta"]), axis=0)  # θᵢ acts on every sample
    return {"v": dv, "theta": dtheta}


# 6. Check the gradients. Nudge each number both ways, and see what the loss does.
def finite_differences(loss_at, params, name, delta=1e-6):
    def nudged(step):
        return loss_at(params | {name: params[name] + step})

    nudges = delta * np.eye(len(params[name]))
    return np.array([(nudged(e) - nudged(-e)) / (2 * delta) for e in nudges])


# 7. Adam steps along the gradient's running mean m, in units of its root mean square √v.
def adam(params, gradients_at, steps=500, rate=0.01, beta1=0.9, beta2=0.999, eps=1e-8):
    params = dict(params)
    m, v = dict.fromkeys(params, 0), dict.fromkeys(params, 0)
    for t in range(1, steps + 1):
        for name, g in gradients_at(params).items():
            m[name] = beta1 * m[name] + (1 - beta1) * g
            v[name] = beta2 * v[name] + (1 - beta2) * g**2
            m_hat = m[name] / (1 - beta1**t)  # m and v began at 0: undo that pull
            v_hat = v[name] / (1 - beta2**t)
            params[name] = params[name] - rate * m_hat / (np.sqrt(v_hat) + eps)
    return params


# The paper's example, with ten bells.
def target(x):
    return np.sin(3.25 * np.pi * x) * np.exp(2.59 * x)


def main():
    x = np.linspace(-1, 1, 2000)
    y = target(x)
    nodes, weights = lobatto(10)
    series = {"v": weights * target(nodes), "theta": np.full(10, 0.1)}
    print(f"the quadrature series: MSE {loss(series, nodes, x, y):.4f}")

    for name, by_hand in gradients(series, nodes, x, y).items():
        measured = finite_differences(lambda p: loss(p, nodes, x, y), series, name)
        print(f"the gradient in {name} is off by {np.abs(by_hand - measured).max():.0e}")
        assert np.allclose(by_hand, measured)

    start = series | {"v": np.zeros(10)}  # a learner has only the data, and not f(tᵢ)
    learnt = adam(start, lambda p: gradients(p, nodes, x, y))
    print(f"the trained network: MSE {loss(learnt, nodes, x, y):.4f}; the paper has 0.0588")

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = {"From the quadrature rule": series, "With v and θ learnt": learnt}
    for ax, title in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        params = panels[title]
        ax.plot(x, y, color="0.8", linewidth=5, label="target")
        bells = ax.plot(x, params["v"] * bell(x[:, None] - nodes, params["theta"]), "C1", lw=0.7)
        bells[0].set_label("ten bells")
        ax.plot(x, network(params, nodes, x), "C0", label="their sum")
        ax.set(title=title, xlabel="x")
    ax.legend(frameon=False)
    figure.savefig("from_scratch.png")


if __name__ == "__main__":
    main()
