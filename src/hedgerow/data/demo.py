"""The small real table that ships with the package. scripts/make_demo_table.py makes it."""

from pathlib import Path

import polars as pl

DEMO_FILE = Path(__file__).with_name("digits.csv.gz")
CREDIT = (
    "The digits are from Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak (1998), "
    "UCI Machine Learning Repository, doi:10.24432/C50P49."
)


def demo_table() -> pl.DataFrame:
    """Return a small real table for `replay`: 1,557 handwritten digits and 24 models' predictions.

    The digits are from Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak (1998),
    doi:10.24432/C50P49.

    Returns:
        A Polars frame with the true digit in `label` and a column for each scikit-learn model. A model's
        name gives its kind and the number of other images that it was fitted to.

    Example:
        >>> import hedgerow as hr
        >>> hr.demo_table().shape
        (1557, 25)
    """
    return pl.read_csv(DEMO_FILE, glob=False)
