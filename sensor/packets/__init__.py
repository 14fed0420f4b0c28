"""An incident's packets: choosing them, saving them, and saying what is in them."""
