"""Tables, significance tests and figures, made from the trial records alone."""
