"""Make the table that `hedgerow demo` replays: a pool of models' predictions of handwritten digits.

    python scripts/make_demo_table.py src/hedgerow/data/digits.csv.gz

The images are scikit-learn's copy of Optical Recognition of Handwritten Digits, by E. Alpaydin and
C. Kaynak (1998), UCI Machine Learning Repository, doi:10.24432/C50P49. Six kinds of model are each fitted
to 30, 60, 120 and 240 of the first 240 shuffled images, and predict the other 1,557.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

SIZES = (30, 60, 120, 240)
MODELS = {
    "bayes": GaussianNB(),
    "forest": RandomForestClassifier(random_state=0),
    "logistic": LogisticRegression(max_iter=1000),
    "neighbours": KNeighborsClassifier(3),
    "svm": SVC(),
    "tree": DecisionTreeClassifier(random_state=0),
}


def make_table() -> pl.DataFrame:
    images, digits = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(digits))
    images, digits = images[order] / 16, digits[order]
    unseen = slice(max(SIZES), None)
    predictions = {
        f"{name}-{size}": clone(model).fit(images[:size], digits[:size]).predict(images[unseen])
        for name, model in MODELS.items()
        for size in SIZES
    }
    return pl.DataFrame({"label": digits[unseen], **predictions})


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(gzip.compress(make_table().write_csv().encode(), mtime=0))
