"""Tables in and out: as users have them, and as CSV or Parquet."""
