from math import log

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import CategoricalNB
from sklearn.preprocessing import LabelEncoder

from features.columns import BY_NAME
from models.decisions import decide
from models.errors import ModelError
from models.evaluation import Evaluation
from models.fitting import assemble
from models.fitting.bayes import fit_bayes_net, k2_score
from models.fitting.flatten import LEAF, GrownTree
from models.ontology import ONTOLOGY, Ontology
from models.recipes import RECIPES, hierarchy, rep
from models.recipes.options import Options
from models.scorer import Scorer
from models.stages.inputs import Input, Selection
from models.table import Table
from models.tiers import Tier
from models.training import fit_recipe, train
from tests.models.samples import COUNTS, made_table


def answers(bundle, table):
    chosen = decide(bundle.labels, Scorer(bundle, table.columns).score(table.matrix).probabilities).labels
    return [bundle.labels[index] for index in chosen]


def test_every_recipe_learns_well_separated_rows(any_bundle, mixed_table):
    summary = Evaluation(any_bundle, made_table(columns=mixed_table.columns, seed=1)).summary()
    assert summary["class accuracy" if any_bundle.classifier else "SRS: ROC-AUC"] > 0.95


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_handful_of_rows_gives_a_bundle_or_a_reason(recipe, mixed_table):
    tiny = made_table({"normal": 1, "perl": 1}, mixed_table.columns)
    if recipe in ("best", "anrad"):
        with pytest.raises(ModelError, match="at least 20"):
            fit_recipe(recipe, tiny, Options())
    else:
        assert {label.tier for label in fit_recipe(recipe, tiny, Options()).labels} == {
            Tier.SAFE,
            Tier.COMPROMISED,
        }


def test_rf_nra_is_the_papers_forest_with_a_code_for_unknown_categories():
    fitted, judged = made_table(), made_table({"normal": 50, "back": 50, "xterm": 50}, seed=1)
    rows = [fitted.matrix.copy(), judged.matrix.copy()]
    for place in (1, 2, 3):
        names = np.array(BY_NAME[fitted.columns[place]].categories)
        known = list(LabelEncoder().fit(names[rows[0][:, place].astype(int)]).classes_)
        for own in rows:
            own[:, place] = [
                known.index(n) if n in known else len(known) for n in names[own[:, place].astype(int)]
            ]
    forest = RandomForestClassifier(100, class_weight="balanced", random_state=42).fit(rows[0], fitted.tiers)
    bundle = fit_recipe("rf-nra", fitted, Options())
    assert [label.name for label in bundle.labels] == [tier.name for tier in Tier]
    ours = Scorer(bundle, judged.columns).score(judged.matrix).probabilities
    np.testing.assert_allclose(ours, forest.predict_proba(rows[1]), atol=1e-6)


@pytest.mark.parametrize(
    ("leaf_counts", "inner"),
    [
        ([[5, 0], [2, 0], [0, 3]], [0, 2]),  # both splits earn their place
        ([[5, 0], [0, 2], [0, 3]], [0]),  # the lower split only adds errors
        ([[5, 0], [1, 1], [0, 3]], [0]),  # a tie goes to the smaller tree
        ([[5, 0], [0, 0], [3, 0]], []),  # the root alone is right every time
    ],
)
def test_pruning_by_hand(leaf_counts, inner):
    """The root answers 0; its right child answers 1, and has leaves that answer 0 and 1."""
    first, second, third = np.array(leaf_counts)
    left, right = np.array([[1, LEAF, 3, LEAF, LEAF], [2, LEAF, 4, LEAF, LEAF]])
    tree = GrownTree(left, right, None, None, None, np.eye(2)[[0, 0, 1, 0, 1]])
    pruned = rep.prune(tree, np.array([first + second + third, first, second + third, second, third]))
    assert np.flatnonzero(pruned.left != LEAF).tolist() == inner


def test_pruning_removes_most_of_what_noise_grew():
    table = made_table({"normal": 1500, "neptune": 1500})
    flipped = np.random.default_rng(0).random(len(table)) < 0.1
    noisy = Table(table.columns, table.matrix, table.labels, table.spellings, table.codes ^ flipped)
    pruned = rep.grow_and_prune(noisy, Options())
    assert len(pruned.stage.trees.nodes) < pruned.grown_nodes / 4
    assert Evaluation(assemble("rep", classifier=pruned.stage), table).classes.accuracy > 0.98


def test_k2_scores_cooper_and_herskovits_example():
    # Their x2: alone it is 5 to 5; given x1 it is 4 to 1 and 1 to 4. That gives 1/2772 and 1/900.
    assert k2_score(np.array([[5], [5]])) == pytest.approx(log(1 / 2772))
    assert k2_score(np.array([[4, 1], [1, 4]])) == pytest.approx(log(1 / 900))


def binary_inputs(count):
    return [Input("flag", ("SF",))] * count


def test_k2_finds_the_edge_that_naive_bayes_cannot_do_without():
    rows = np.random.default_rng(0).integers(2, size=(2000, 3)).astype(np.float32)
    targets = (rows[:, 0] != rows[:, 2]).astype(int)
    net = fit_bayes_net(binary_inputs(3), rows, targets, 2, most_parents=2)
    assert net.families[2, :2].tolist() == [2, 0]
    assert np.count_nonzero(net.strides[:, 1:]) == 1
    assert (net.predict(rows).argmax(axis=1) == targets).all()


def test_without_parents_the_network_is_scikit_learns_naive_bayes():
    random = np.random.default_rng(0)
    targets = np.arange(300) % 3
    rows = (random.random((300, 4)) < 0.2 + 0.25 * targets[:, None]).astype(np.float32)
    net = fit_bayes_net(binary_inputs(4), rows, targets, 3, most_parents=0)
    np.testing.assert_allclose(
        net.predict(rows), CategoricalNB(alpha=0.5).fit(rows, targets).predict_proba(rows), 1e-4
    )


def test_a_new_type_needs_only_the_ontology_and_rows(tmp_path):
    edit = ":gre_flood a owl:Class, :AttackType ; rdfs:subClassOf :Flood ; :severity :low ."
    (tmp_path / "edited.ttl").write_text(ONTOLOGY.read_text() + edit)
    knowledge = Ontology(tmp_path / "edited.ttl")
    stage = hierarchy.fit(made_table(COUNTS | {"gre_flood": 60}, knowledge=knowledge), Options(), knowledge)
    found = answers(
        assemble("x", classifier=stage), made_table({"gre_flood": 21}, seed=1, knowledge=knowledge)
    )
    label = max(found, key=found.count)
    assert (label.attack_type, label.attack_class, label.severity) == ("gre_flood", "dos", "low")
    assert (label.tier, label.keyed_by, label.technique_id) == (Tier.HIGH_RISK, "victim", "T1498.001")


def test_the_ontology_selects_each_levels_model(tmp_path):
    edited = ONTOLOGY.read_text().replace(":hasModel :dos_model", ":hasModel :class_model")
    (tmp_path / "edited.ttl").write_text(edited)
    usual, changed = (
        hierarchy.fit(made_table(), Options(), own) for own in (None, Ontology(tmp_path / "edited.ttl"))
    )
    dos = usual.classes.answers.index("dos")
    assert (len(usual.types[dos].members), len(changed.types[dos].members)) == (1, 4)
    assert [wanted.column for wanted in usual.inputs] == list(hierarchy.COLUMNS)


def test_an_unsure_hierarchy_stops_at_class_and_severity():
    table = made_table({"normal": 100, "imap": 100})
    codes = table.codes + (table.is_attack & (np.arange(len(table)) % 2 == 0))
    matrix = np.where(table.is_attack[:, None], table.matrix[table.is_attack][0], table.matrix)
    labels = (*table.labels, *made_table({"phf": 1}).labels)
    twins = Table(table.columns, matrix, labels, ("normal", "imap", "phf"), codes)
    label = answers(fit_recipe("hierarchy", twins, Options()), twins.take(twins.is_attack))[0]
    assert (label.attack_type, label.attack_class, label.severity, label.tier) == (
        None,
        "r2l",
        "medium",
        Tier.CRITICAL,
    )


def test_best_keeps_to_its_false_alarm_budget_where_labels_overlap():
    def blurred(seed):
        table = made_table({"normal": 4000, "neptune": 1000, "satan": 1000}, ("src_bytes", "count"), seed)
        table.matrix[:] *= np.exp(np.random.default_rng(seed).normal(0, 1.5, table.matrix.shape))
        return table

    summary = Evaluation(fit_recipe("best", blurred(0), Options(false_alarms=0.05)), blurred(1)).summary()
    assert 0.03 < summary["false alarms"] < 0.07
    assert 0.03 < summary["SRS: false alarms"] < 0.07


def test_bests_anomaly_layer_catches_what_its_forest_acquits():
    stage = fit_recipe("best", made_table(), Options()).classifier
    odd = made_table({"normal": 50}, seed=1)
    odd.matrix[:, odd.columns.index("urgent")] = 1e12
    rows = Selection(stage.inputs, odd.columns)(odd.matrix)
    acquitted = [
        np.mean(decide(own.labels, own.predict(rows)).tiers == Tier.SAFE)
        for own in (stage, replace(stage, reach=1e9, threshold=0.5))
    ]
    assert acquitted == [0, 1]


def test_benign_rows_alone_give_the_anomaly_side_or_a_reason():
    benign = made_table({"normal": 100})
    bundle = fit_recipe("best", benign, Options())
    assert (bundle.classifier, bundle.labels, bundle.anomaly_label.tier) == (None, (), Tier.MODERATE_RISK)
    with pytest.raises(ModelError, match="needs attack rows"):
        fit_recipe("rep", benign, Options())


def test_training_records_window_sources_and_quality():
    bundle = train("rep", made_table(), Options(), sources=["made up"]).bundle
    assert (bundle.long_window, bundle.sources, bundle.extractor_version) == (255, ("made up",), None)
    assert "440 distinct rows and tested on 110" in bundle.quality["method"]
    assert bundle.quality["class accuracy"] > 0.9
