"""The live sensor as a long-running service. A replay imports none of this."""
