"""Failures that the user can act on."""


class ModelError(Exception):
    """A bundle, a label or a set of training rows cannot be used. The message names the cause."""
