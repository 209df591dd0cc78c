import importlib
import sys

import pytest

from hedgerow.errors import MissingExtraError


@pytest.mark.parametrize("package", ["river", "coba", "gymnasium"])
def test_a_missing_package_says_what_to_install(monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, f"hedgerow.adapters.{package}", raising=False)
    with pytest.raises(MissingExtraError, match=rf"pip install '\.\[{package}\]'"):
        importlib.import_module(f"hedgerow.adapters.{package}")
