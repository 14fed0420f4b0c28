"""Events out: formats, destinations, and a thread and bounded queue for each."""
