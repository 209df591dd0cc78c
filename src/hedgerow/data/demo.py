"""The small real table that ships with the package. scripts/make_demo_table.py makes it."""

from pathlib import Path

import polars as pl

DEMO_FILE = Path(__file__).with_name("digits.csv.gz")
CREDIT = (
    "The digits are from Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak (1998), "
    "UCI Machine Learning Repository, doi:10.24432/C50P49."
)


def demo_table() -> pl.DataFrame:
    """1,557 handwritten digits: the true `label`, and what each of 24 scikit-learn models predicted.

    A model's name gives its kind and the number of other images that it was fitted to. The digits are from
    Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak (1998), doi:10.24432/C50P49.
    """
    return pl.read_csv(DEMO_FILE, glob=False)
