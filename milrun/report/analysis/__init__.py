"""The numbers of a report: means, intervals and tests."""
