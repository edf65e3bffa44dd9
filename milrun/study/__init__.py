"""A whole run, from its config to its report, for the command line and for Python alike."""
