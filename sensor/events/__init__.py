"""Events: nested dictionaries in Elastic Common Schema, which stay data until a sink renders them."""
