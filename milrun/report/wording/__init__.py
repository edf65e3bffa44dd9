"""Names, and the sentences that describe a run."""
