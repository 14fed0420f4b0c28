"""RF-NRA: a balanced random forest over the six tiers."""

from sklearn.ensemble import RandomForestClassifier

from models.fitting.forest import forest_stage, number_labels
from models.fitting.inputs import learn_inputs
from models.fitting.spread import grow_forest
from models.labels import Label
from models.ontology import ontology
from models.recipes.options import Options
from models.stages.classifier import Forest
from models.stages.inputs import Input
from models.table import Table

TREES = 100


def grow(
    table: Table, options: Options, trees: int = TREES, max_depth: int | None = None
) -> tuple[RandomForestClassifier, tuple[Input, ...], tuple[Label, ...]]:
    """The arguments of `forest_stage`."""
    inputs, rows = learn_inputs(table.matrix, table.columns)
    labels, targets = number_labels(
        [ontology().tier_label(label.tier) for label in table.labels], table.codes
    )
    forest = RandomForestClassifier(trees, max_depth=max_depth, class_weight="balanced")
    return grow_forest(forest, rows, targets, options), inputs, labels


def fit(table: Table, options: Options) -> Forest:
    return forest_stage(*grow(table, options))
