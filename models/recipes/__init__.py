"""Ways to turn a labelled table into a bundle: the four papers', and `best`.

This module stays light, so that a command line can name the recipes without importing scikit-learn.
"""

RECIPES = ("best", "rf-nra", "anrad", "hierarchy", "rep", "k2")
