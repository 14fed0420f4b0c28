import numpy as np
import pytest
from scipy.spatial.distance import cdist

from models.errors import ModelError
from models.fitting import assemble, fit_anrad
from models.scorer import Scorer
from models.stages.anrad import risk_category
from models.stages.baseline import Baseline, Scale
from tests.models.samples import CIC_NAMES, KDD_NAMES, made_table


def unscaled(width, logarithmic=False):
    return Scale(logarithmic, np.zeros(width, np.float32), np.ones(width, np.float32))


def test_the_quick_logarithm_is_close_and_never_falls():
    values = np.r_[0, np.geomspace(1e-3, 1e15, 5000)].astype(np.float32)[:, None]
    logarithms = unscaled(1, True).apply(values)
    np.testing.assert_allclose(logarithms, np.log2(1 + values), atol=0.008)
    assert (np.diff(logarithms[:, 0]) >= 0).all()
    assert (unscaled(1, True).apply(-values) == -logarithms).all()


@pytest.mark.parametrize("width", [1, 4, 7])
@pytest.mark.parametrize(("squared", "metric"), [(True, "euclidean"), (False, "cityblock")])
def test_the_nearest_mode_is_scipys(width, squared, metric):
    rows, modes = np.random.default_rng(0).normal(size=(2, 37, width)).astype(np.float32)
    nearest, distances = Baseline(unscaled(width), modes.T.copy(), squared).nearest(rows)
    expected = cdist(rows, modes, metric) / (np.sqrt(width) if squared else width)
    assert (nearest == expected.argmin(axis=1)).all()
    np.testing.assert_allclose(distances, expected.min(axis=1), 1e-5)


@pytest.fixture(scope="module")
def scorer():
    benign = made_table({"normal": 3000}, CIC_NAMES)
    return Scorer(
        assemble("x", anrad=fit_anrad(benign.matrix, CIC_NAMES, false_positive_rate=0.05)), CIC_NAMES
    )


def test_weakness_by_hand_and_the_papers_fusion(scorer):
    row = dict.fromkeys(CIC_NAMES, 0.0) | {
        "Total Fwd Packets": 8, "Total Backward Packets": 2, "SYN Flag Count": 5,
        "RST Flag Count": 1, "Down/Up Ratio": 0.25,
    }  # fmt: skip
    verdicts = scorer.score(np.array([list(row.values())]))
    assert verdicts.weakness[0] == pytest.approx((0.5 + 0.1 + 0.6 + 0.75) / 4)
    assert verdicts.srs == pytest.approx(
        30 * verdicts.deviation + 30 * verdicts.weakness + 40 * verdicts.anomaly, 1e-5
    )
    assert verdicts.probabilities.shape == (1, 0)


def test_the_threshold_holds_on_new_benign_rows_and_catches_others(scorer):
    table = made_table({"normal": 3000, "neptune": 200}, CIC_NAMES, seed=1)
    flagged = scorer.score(table.matrix).srs > scorer.anomaly_threshold
    assert 0.03 < flagged[~table.is_attack].mean() < 0.07
    assert flagged[table.is_attack].mean() > 0.95


def test_the_most_deviant_column_is_named(scorer):
    row = made_table({"normal": 1}, CIC_NAMES, seed=2).matrix[0]
    row[CIC_NAMES.index("Idle Max")] = 1e12
    assert scorer.weightiest_columns(row, None, 1) == ["Idle Max"]


def test_ports_are_busy_or_other_and_never_near_each_other():
    columns = ("Destination Port", "Flow Duration")
    benign = np.column_stack([np.tile([53, 443], 100), np.ones(200)])
    scorer = Scorer(assemble("x", anrad=fit_anrad(benign, columns)), columns)
    usual, near, far = scorer.score(np.array([[443.0, 1], [444, 1], [60000, 1]])).deviation
    assert usual == 0 < near == far


def test_without_the_flow_columns_there_is_no_weakness():
    stage = fit_anrad(made_table({"normal": 100}).matrix, KDD_NAMES)
    assert stage.weights == pytest.approx([3 / 7, 0, 4 / 7])


def test_too_few_rows_are_refused():
    with pytest.raises(ModelError, match="at least 20 benign rows, and there are 5"):
        fit_anrad(np.ones((5, 1)), ["duration"])


def test_risk_categories():
    assert [risk_category(srs) for srs in (0, 24.9, 25, 50, 75, 100)] == [
        "low", "low", "medium", "high", "critical", "critical",
    ]  # fmt: skip
