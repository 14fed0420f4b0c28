"""One module per command, each with `add_arguments(parser)` and `run(arguments) -> exit status`.

Only the module of the command that was asked for is imported.
"""

SUMMARIES = {
    "demo": "replay a built-in multi-stage attack",
    "features": "write a table of features, one row per flow",
}
