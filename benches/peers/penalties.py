"""Checks the rules of docs/regression.md for giving another package the same penalty, by running each.

Usage: benches/race penalties

Each fit is to the diabetes data, with and without weights. The table has the largest difference in any coefficient, as a share
of the largest coefficient.
"""

import csv
import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import ElasticNet, Ridge

Array = NDArray[np.float64]
ROOT = Path(__file__).parents[2]
GLMNET = """
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1])
fit <- glmnet::glmnet(as.matrix(data[1:10]), data$y, weights = data$w, lambda = as.double(arguments[2]),
                      alpha = as.double(arguments[3]), control = list(thresh = 1e-20, maxit = 1e7))
cat(sprintf("%.17g", as.double(fit$beta)))
"""
# The penalty L and the l1 ratio, which is 0 for ridge.
MODELS = {"Lasso": (50.0, 1.0), "Elastic net": (0.5, 0.9), "Ridge": (0.5, 0.0)}
MOST_DIFFERENCE = 1e-5


def ours(table: Path, penalty: float, l1_ratio: float) -> Array:
    method = ["--method", "lasso", "--l1-ratio", str(l1_ratio)] if l1_ratio > 0 else ["--method", "ridge"]
    options = ["--response", "y", "--weight", "w", "--penalty", str(penalty), "--quiet", *method]
    printed = subprocess.check_output([ROOT / "target/release/ebayes", "regress", table, *options], text=True)
    return np.array([float(row["coefficient"]) for row in csv.DictReader(io.StringIO(printed))][1:])


def glmnet(table: Path, y: Array, weights: Array, penalty: float, l1_ratio: float) -> Array:
    sd = np.sqrt(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights))
    l1, l2 = penalty * l1_ratio / np.sqrt(weights.sum()), penalty * (1 - l1_ratio) * sd
    printed = subprocess.check_output(["Rscript", "-e", GLMNET, table, str(l1 + l2), str(l1 / (l1 + l2))], text=True)
    return np.array(printed.split(), dtype=float)


def scikit_learn(x: Array, y: Array, weights: Array, penalty: float, l1_ratio: float) -> Array:
    centred = x - np.average(x, axis=0, weights=weights)
    norms = np.sqrt(weights @ centred**2)
    net = ElasticNet(alpha=penalty / weights.sum(), l1_ratio=l1_ratio, tol=1e-14, max_iter=10**6)
    model = net if l1_ratio > 0 else Ridge(alpha=penalty)
    return np.asarray(model.fit(centred / norms, y, sample_weight=weights).coef_ / norms)


def main() -> None:
    source = ROOT / "examples/data/diabetes.csv"
    header, data = source.read_text().partition("\n")[0], np.loadtxt(source, delimiter=",", skiprows=1)
    x, y = data[:, :-1], data[:, -1]
    weightings: dict[str, Array] = {"None": np.ones(len(y)), "1 to 5": np.resize(np.linspace(1.0, 5.0, 5), len(y))}
    print("| Model | Weights | glmnet | scikit-learn |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        for name, (penalty, l1_ratio) in MODELS.items():
            for label, weights in weightings.items():
                np.savetxt(table, np.column_stack([data, weights]), delimiter=",", header=f"{header},w", comments="")
                found = ours(table, penalty, l1_ratio)
                peers = [glmnet(table, y, weights, penalty, l1_ratio), scikit_learn(x, y, weights, penalty, l1_ratio)]
                differences = [np.abs(found - peer).max() / np.abs(peer).max() for peer in peers]
                assert max(differences) < MOST_DIFFERENCE, (name, label, differences)
                print(f"| {name} | {label} | {differences[0]:.0e} | {differences[1]:.0e} |")


if __name__ == "__main__":
    main()
