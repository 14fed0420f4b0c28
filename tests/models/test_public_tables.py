"""The recipes on the public tables, against the papers' figures."""

import numpy as np
import pytest

from models.evaluation import Evaluation
from models.metrics import auc, threshold_at
from models.recipes.options import Options
from models.tiers import Tier
from models.training import fit_recipe
from sensor.reports.papers.data import load, load_kdd99


@pytest.fixture(scope="module")
def nsl_kdd(data):
    return load(data / "tables", "KDDTrain+"), load(data / "tables", "KDDTest+")


@pytest.fixture(scope="module")
def kdd99(data):
    return load_kdd99(data / "tables")


def test_rf_nra_gives_the_papers_figures(nsl_kdd):
    tiers = Evaluation(fit_recipe("rf-nra", nsl_kdd[0], Options()), nsl_kdd[1]).tiers
    assert tiers.support.tolist() == [9711, 214, 2207, 7460, 2885, 67]
    assert tiers.accuracy == pytest.approx(0.7332, abs=0.015)
    assert tiers.macro_f1 == pytest.approx(0.5192, abs=0.04)


def test_best_beats_rf_nra(nsl_kdd):
    tiers = Evaluation(fit_recipe("best", nsl_kdd[0], Options()), nsl_kdd[1]).tiers
    assert tiers.accuracy > 0.7332 + 0.04
    assert tiers.macro_f1 > 0.5192 + 0.1
    assert tiers.recall[Tier.CRITICAL] > 0.15
    assert tiers.recall[Tier.COMPROMISED] > 0.45


def test_anrad_gives_the_papers_figures_and_best_beats_them(data):
    baseline, test = load(data / "tables", "baseline"), load(data / "tables", "evaluation")
    paper, best = (Evaluation(fit_recipe(name, baseline, Options()), test).srs for name in ("anrad", "best"))
    recalls = [
        np.mean(srs[test.is_attack] > threshold_at(srs[~test.is_attack], 0.0396)) for srs in (paper, best)
    ]
    assert auc(test.is_attack, paper) == pytest.approx(0.7688, abs=0.03)
    assert recalls[0] == pytest.approx(0.4363, abs=0.05)
    assert auc(test.is_attack, best) > 0.92
    assert recalls[1] > 0.4363


@pytest.mark.parametrize(("recipe", "published"), [("hierarchy", 0.998), ("rep", 0.9993), ("k2", 0.9875)])
def test_a_random_split_reaches_the_papers_accuracy_and_the_corrected_set_does_not(kdd99, recipe, published):
    fitted, judged = kdd99[0].split(0.66, 42)
    bundle = fit_recipe(recipe, fitted, Options())
    corrected = Evaluation(bundle, kdd99[1]).contest
    assert Evaluation(bundle, judged).classes.accuracy >= published
    # The contest's own count of each class.
    assert corrected.support.tolist() == [60593, 4166, 229853, 228, 16189]
    assert 0.9 < corrected.accuracy < 0.95
