"""Every public name has a docstring, and their examples run."""

import doctest
import inspect

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr

import axisfold as af
import axisfold.pandas
import axisfold.torch as aft
import axisfold.xarray

NAMES = {"af": af, "aft": aft, "np": np, "pd": pd, "torch": torch, "xr": xr}
PACKAGES = (af, aft, axisfold.pandas, axisfold.xarray)


def is_ours(value):
    is_code = inspect.isfunction(value) or inspect.isclass(value)
    return is_code and value.__module__.startswith("axisfold")


def public_members(owner, path):
    for name, member in inspect.getmembers(owner):
        code = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
        if not name.startswith("_") and is_ours(code):
            yield f"{path}.{name}", code
            yield from public_members(code, f"{path}.{name}") if inspect.isclass(code) else ()


PUBLIC = {package.__name__: package for package in PACKAGES}
PUBLIC |= {
    path: each for package in PACKAGES for path, each in public_members(package, package.__name__)
}


def test_every_public_name_has_a_docstring():
    assert {"axisfold.sum", "axisfold.Groups.keys", "axisfold.xarray.Rolling.var"} < PUBLIC.keys()
    assert [path for path, each in PUBLIC.items() if not inspect.getdoc(each)] == []


@pytest.mark.parametrize("path", [path for path in PUBLIC if ">>>" in (PUBLIC[path].__doc__ or "")])
def test_the_examples_give_what_they_show(path):
    text = inspect.cleandoc(PUBLIC[path].__doc__)
    # Outside this section, Markdown would take an example for a quotation.
    assert "\nExamples:\n" in text.partition(">>>")[0]
    examples = doctest.DocTestParser().get_doctest(text, dict(NAMES), path, None, None)
    assert doctest.DocTestRunner().run(examples).failed == 0
