"""The catalogue, the download cache, and one reader for each file layout."""
