"""One module for each method, with a registry and tuning."""
