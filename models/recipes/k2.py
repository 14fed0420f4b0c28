"""K2: the Bayesian network that the REP paper compares its tree with."""

from models.fitting.bayes import fit_bayes_net
from models.fitting.forest import number_classes
from models.fitting.inputs import learn_inputs
from models.recipes.options import Options
from models.stages.bayes import BayesClassifier
from models.table import Table

# Besides the class. The paper does not give its bound.
_MOST_PARENTS = 2


def fit(table: Table, _options: Options) -> BayesClassifier:
    inputs, rows = learn_inputs(table.matrix, table.columns)
    labels, targets = number_classes(table)
    net = fit_bayes_net(inputs, rows, targets, len(labels), _MOST_PARENTS)
    return BayesClassifier(inputs=inputs, labels=labels, net=net)
