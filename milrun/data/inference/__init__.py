"""Which column of a table is what, and what its cells mean.

`rules.find_roles` gives each column its role, from the evidence in `names` and `columns`. `ids`, `labels` and
`features` then turn the columns of one role into a part of the dataset.
"""
