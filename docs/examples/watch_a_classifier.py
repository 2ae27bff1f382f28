"""Watch any classifier learn

A scikit-learn network learns to tell six kinds of glass apart. One line in its training loop gives
a `Watcher` the predicted probabilities for the held-out rows. With `live=True` the watcher would
show them in a window, and `watcher.save` would write an animation.
"""

import sys

from matplotlib.figure import Figure

import refnet

try:
    from sklearn.neural_network import MLPClassifier
except ImportError:
    print("This example needs scikit-learn: install refnet with its `sklearn` extra.")
    sys.exit()

x, labels = refnet.load_glass()
x = (x - x[::2].mean(axis=0)) / x[::2].std(axis=0)
model = MLPClassifier((32,), learning_rate_init=0.01, random_state=0)

watcher = refnet.Watcher(labels=labels[1::2])
for epoch in range(1, 201):
    model.partial_fit(x[::2], labels[::2], classes=sorted(set(labels)))
    watcher(epoch, model.predict_proba(x[1::2]))

best = min(watcher.snapshots, key=lambda snapshot: snapshot.mse)
moments = {"early": watcher.snapshots[4], "least error": best, "last": watcher.snapshots[-1]}
figure = Figure(figsize=(15, 5.8), layout="constrained")
for ax, (moment, snapshot) in zip(figure.subplots(1, 3), moments.items(), strict=True):
    refnet.plot_barycentric(ax, snapshot.outputs, labels[1::2], legend=False)
    ax.set_title(snapshot.caption)
    print(f"{moment}: {snapshot.caption}")
figure.savefig("watch_a_classifier.png", dpi=80)
