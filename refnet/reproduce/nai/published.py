"""The figures printed in the nAI paper, quoted to stand beside ours and never used in a result.

J. C. Breedis, "Evaluating Activation Functions with nAI and Quadrature Based Neural Networks".
A row of seven is in the order ReLU, RePU, Tanh, ELU, GELU, SiLU, Mish.
"""

# Section 4.1: the lowest and the highest MSE of the three rules, by the number of nodes.
SERIES_MSE = {10: (1.3075, 1.5165), 20: (0.0974, 0.5188)}

# Sections 4.2 to 4.4, by what is trained.
QBNN_MSE = {"weights": 0.3010, "weights, θ": 0.0588, "weights, θ, q": 0.0687}
TABLE_4_1_THETA = (0.3472, 0.2834, 0.1877, 0.2099, 0.2058, 0.1285, 0.1192, 0.0774, 0.1096, 0.0546)
TABLE_4_2_THETA = (0.0783, 0.1578, 0.1261, 0.3031, 0.3573, 0.3705, 0.3039, 0.3270, 0.2050, 0.1904)
TABLE_4_2_Q = (3.991, 3.662, 3.971, 1.000, 1.271, 1.649, 1.843, 1.704, 1.974, 1.692)

# Tables 5.1 to 5.3: the mean MSE over 50 targets.
REGRESSION_MSE = {
    "fixed-theta": {
        "polynomial": (0.1078, 0.1207, 0.2007, 0.2541, 0.1203, 0.1539, 0.1246),
        "discontinuous": (0.4070, 0.4063, 0.5530, 0.6266, 0.4267, 0.5213, 0.4726),
        "non-differentiable": (0.1631, 0.1936, 0.3424, 0.3836, 0.1895, 0.2601, 0.2140),
    },
    "trained-theta": {
        "polynomial": (0.0734, 0.0814, 0.0947, 0.2669, 0.0878, 0.1171, 0.0707),
        "discontinuous": (0.3396, 0.3214, 0.2864, 0.5643, 0.3207, 0.3385, 0.3453),
        "non-differentiable": (0.1255, 0.1618, 0.1597, 0.2107, 0.1100, 0.1367, 0.1489),
    },
    "qbnn": {
        "polynomial": (0.1627, 0.1448, 0.1101, 0.5604, 0.1004, 0.0844, 0.1175),
        "discontinuous": (0.3919, 0.3701, 0.3695, 0.9599, 0.2882, 0.3364, 0.3410),
        "non-differentiable": (0.2280, 0.2232, 0.2297, 0.8342, 0.1409, 0.1445, 0.1738),
    },
}

# Table 5.4.
MNIST_ACCURACY = (0.9791, 0.9799, 0.9832, 0.9759, 0.9822, 0.9839, 0.9827)
MNIST_F1 = (0.9789, 0.9798, 0.9831, 0.9757, 0.9821, 0.9838, 0.9825)
