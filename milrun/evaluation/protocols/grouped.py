"""Dividing a dataset without cutting through its groups."""

import numpy as np
from sklearn.model_selection import GroupShuffleSplit

from milrun.core.bags import Array
from milrun.core.dataset import Dataset
from milrun.core.errors import InputError

_ATTEMPTS = 30


def groups_for(dataset: Dataset, strata: list[Array], needed: int) -> Array | None:
    """The groups to keep together, copies among them, given that each stratum must lie in `needed` of them."""
    groups = dataset.together
    if groups is None or (found := fewest_units(strata, groups)) >= needed:
        return groups
    if dataset.declared_groups is None or fewest_units(strata, dataset.declared_groups) >= needed:
        raise InputError(
            f"it needs {needed} bags of each kind that are not copies of each other, and one kind has {found}"
        )
    fewer = "use fewer folds, " if found > 1 else ""
    raise InputError(
        f"it needs bags of each kind in at least {needed} groups ({dataset.reading.get('group column', 'groups')}), "
        f"and one kind is in {found}; {fewer}choose a finer group column, or turn groups "
        "off with --group-column none (group_column in a config) if its bags are independent"
    )


def fewest_units(strata: list[Array], groups: Array | None) -> int:
    """The number of groups, or else of bags, in the stratum that has the fewest."""
    return min(len(stratum) if groups is None else len(np.unique(groups[stratum])) for stratum in strata)


def hold_out_groups(strata: list[Array], groups: Array, share: float, rng: np.random.Generator) -> Array:
    """Whole groups to test on: of some random choices, the one that comes nearest to `share` of every stratum."""
    members, kinds = np.concatenate(strata), np.repeat(np.arange(len(strata)), [len(stratum) for stratum in strata])
    total = len(np.unique(groups[members]))
    count = int(np.clip(round(share * total), min(len(strata), total // 2), max(total - len(strata), total // 2)))

    def misfit(test: Array) -> float:
        shares = np.bincount(kinds[test], minlength=len(strata)) / np.bincount(kinds)
        return float(np.abs(shares - share).max() + 2 * (shares == 1).any() + (shares == 0).any())

    splitter = GroupShuffleSplit(_ATTEMPTS, test_size=count, random_state=int(rng.integers(2**31)))
    return np.asarray(members[min((test for _, test in splitter.split(members, groups=groups[members])), key=misfit)])
