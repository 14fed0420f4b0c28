import pytest

from models.recipes import RECIPES
from models.recipes.options import Options
from models.training import fit_recipe
from tests.models.samples import CIC_NAMES, KDD_NAMES, made_table


@pytest.fixture(scope="session")
def mixed_table():
    return made_table(columns=KDD_NAMES + CIC_NAMES)


@pytest.fixture(scope="session", params=RECIPES)
def any_bundle(request, mixed_table):
    return fit_recipe(request.param, mixed_table, Options())
