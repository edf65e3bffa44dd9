"""Maintenance scripts. Run them from the checkout with `python -m scripts.NAME`."""
