"""Reports: plain data in `document`, shown by `terminal` or as one self-contained page by `html`."""
