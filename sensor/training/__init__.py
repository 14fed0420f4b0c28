"""Captures and a labels file in, a bundle for the live sensor out."""
