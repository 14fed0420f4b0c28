"""Each paper's experiment, run again, with its published figures beside ours.

One module per paper, each with `reproduce(folder, options) -> Report`.
"""

PAPERS = ("rf-nra", "anrad", "hierarchy", "rep")
