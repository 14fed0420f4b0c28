"""The parts of a bundle, as stored and as run. Nothing here imports scikit-learn or the ontology.

Each stage checks its arrays when it is made, since the kernels check no index.
"""
