"""One reader for each file layout, and the steps that they share."""
