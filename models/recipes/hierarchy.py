"""The hierarchy paper's models. The ontology says which levels there are, and which learner each one gets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

from models.errors import ModelError
from models.fitting.bayes import fit_bayes_net
from models.fitting.flatten import flatten_classifier
from models.fitting.inputs import learn_inputs
from models.ontology import NORMAL, Ontology, ontology
from models.recipes.options import Options
from models.stages.bayes import BayesNet
from models.stages.hierarchy import Hierarchy, Level
from models.stages.inputs import Input
from models.stages.trees import Trees
from models.table import Table

# The paper's selection. A table without these is read whole.
COLUMNS = (
    "service", "src_bytes", "dst_bytes", "logged_in", "num_file_creations", "srv_count", "serror_rate",
    "rerror_rate", "srv_diff_host_rate", "dst_host_count", "dst_host_diff_srv_rate",
    "dst_host_srv_diff_host_rate",
)  # fmt: skip
_ROOT, _ATTACK = "Connection", "Attack"
_LEAST_SURENESS = 0.6
_NO_VOTE = 1e-6


class _Lesson(NamedTuple):
    inputs: tuple[Input, ...]
    rows: np.ndarray
    targets: np.ndarray
    width: int
    options: Options

    def take(self, chosen: np.ndarray) -> "_Lesson":
        return self._replace(rows=self.rows[chosen], targets=self.targets[chosen])

    def tree(self, criterion: str = "gini") -> Trees:
        estimator = DecisionTreeClassifier(criterion=criterion, random_state=self.options.seed)
        return flatten_classifier(estimator.fit(self.rows, self.targets), self.width)

    def forest(self) -> Trees:
        estimator = RandomForestClassifier(50, random_state=self.options.seed, n_jobs=self.options.jobs)
        return flatten_classifier(estimator.fit(self.rows, self.targets), self.width)

    def ensemble(self, rarest: int) -> tuple[Trees | BayesNet, ...]:
        """Two trees, naive Bayes, and last a tree that only tells the rarest answer from all the others."""
        one_against_all = self._replace(
            targets=np.where(self.targets == rarest, rarest, (rarest + 1) % self.width)
        )
        naive_bayes = fit_bayes_net(self.inputs, self.rows, self.targets, self.width, most_parents=0)
        return self.tree(), self.tree("entropy"), naive_bayes, one_against_all.tree()


def _weighted_ensemble(lesson: _Lesson) -> tuple[tuple[Trees | BayesNet, ...], np.ndarray]:
    """A member's weight for a class is its F1 on 30% of the rows, when fitted on the others."""
    rarest = int(np.bincount(lesson.targets).argmin())
    order = np.random.default_rng(lesson.options.seed).permutation(len(lesson.rows))
    judged, fitted = map(lesson.take, np.split(order, [int(len(order) * 0.3)]))
    members = lesson.ensemble(rarest)
    weights = np.ones((len(members), lesson.width))
    if len(judged.rows):
        for own, member in zip(weights, fitted.ensemble(rarest), strict=True):
            answers = member.predict(judged.rows).argmax(axis=1)
            own[:] = f1_score(
                judged.targets, answers, labels=range(lesson.width), average=None, zero_division=1
            )
    weights[-1, np.arange(lesson.width) != rarest] = 0
    return members, weights.clip(min=_NO_VOTE)


def _level(learner: str | None, answers: Sequence[str], lesson: _Lesson) -> Level:
    if learner == "ensemble":
        members, weights = _weighted_ensemble(lesson)
    elif learner in ("tree", "forest"):
        members, weights = (
            (lesson.tree() if learner == "tree" else lesson.forest(),),
            np.ones((1, len(answers))),
        )
    else:
        raise ModelError(
            f"the ontology must name a tree, ensemble or forest to tell apart: {', '.join(answers)}"
        )
    return Level(tuple(answers), members, weights.astype(np.float32))


def fit(table: Table, options: Options, knowledge: Ontology | None = None) -> Hierarchy:
    knowledge = knowledge or ontology()
    if not table.is_attack.any() or table.is_attack.all():
        raise ModelError("the hierarchy needs both normal rows and attack rows")
    inputs, rows = learn_inputs(
        table.matrix, table.columns, COLUMNS if set(COLUMNS) <= set(table.columns) else None
    )
    names = [label.name for label in table.labels]

    def level(concept: str, groups: dict[str, Sequence[str]], role: str = "hasModel") -> Level:
        """Fitted on the rows whose label is in one of the groups, to say in which."""
        answers = [answer for answer, members in groups.items() if set(members) & present]
        numbers = {member: number for number, answer in enumerate(answers) for member in groups[answer]}
        targets = table.per_row([numbers.get(name, -1) for name in names])
        lesson = _Lesson(inputs, rows, targets, len(answers), options).take(targets >= 0)
        return _level(knowledge.learner(concept, role), answers, lesson)

    present = {names[code] for code in np.unique(table.codes)}
    # A row may be labelled with a class alone, which then counts as one more of its types.
    under = {name: (name, *knowledge.types_under(name)) for name in knowledge.children(_ATTACK)}
    severity_of = {name: str(knowledge.fact(name, "severity")) for name in present - {NORMAL}}
    by_severity = {s: [name for name in severity_of if severity_of[name] == s] for s in knowledge.severities}

    classes = level(_ATTACK, dict(under))
    types = tuple(level(name, {own: [own] for own in under[name]}) for name in classes.answers)
    severities = level(_ATTACK, dict(by_severity), "hasSeverityModel")
    labels = [knowledge.label(NORMAL)]
    for name, own in zip(classes.answers, types, strict=True):
        labels += map(knowledge.label, own.answers)
        labels += [
            replace(knowledge.class_label(name), name=f"{name}_{s}", severity=s) for s in severities.answers
        ]
    return Hierarchy(
        inputs=inputs,
        labels=tuple(labels),
        detector=level(_ROOT, {NORMAL: [NORMAL], "attack": list(severity_of)}),
        classes=classes,
        types=types,
        severities=severities,
        type_severities=tuple(
            tuple(severities.answers.index(severity_of[t]) for t in own.answers) for own in types
        ),
        least_sureness=_LEAST_SURENESS,
    )
