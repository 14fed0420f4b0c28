"""The page that `sensor report` makes of events."""
