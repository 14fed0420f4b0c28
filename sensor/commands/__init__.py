"""One module per command, each with `add_arguments(parser)` and `run(arguments) -> exit status`.

Only the module of the command that was asked for is imported.
"""

SUMMARIES = {
    "demo": "replay a built-in multi-stage attack",
    "report": "turn event files into one HTML page",
    "features": "write a table of features, one row per flow",
    "baseline": "learn an ANRAD baseline from captures of ordinary traffic",
    "train": "fit a model bundle on labelled tables or captures",
    "score": "write a bundle's verdict for each row of a table",
    "evaluate": "measure a bundle on a labelled table",
    "reproduce": "run a paper's experiment, and compare the figures",
    "status": "show how the running sensor is doing, or one host",
    "clear": "reset a host that has been cleaned",
    "reload": "have the running sensor read its settings and model again",
    "check": "validate settings, model, interfaces, permissions and sinks",
    "inspect": "find and describe the packets of an alert",
    "explain": "say what is known of an attack type",
}
