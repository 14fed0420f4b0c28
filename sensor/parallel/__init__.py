"""`--jobs` and `--cluster`: independent pieces of work, in other processes or on other machines."""
