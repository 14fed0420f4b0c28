"""Flow records in, named columns out."""

# Raised whenever a column's value changes for the same packets. Bundles record it.
EXTRACTOR_VERSION = 1
