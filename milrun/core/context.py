"""What a fit may use besides its data."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from milrun.core.bags import Bags
from milrun.core.budget import budget, require
from milrun.core.storage import Joined, Ordered
from milrun.core.workspace import SharedBags, Workspace

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class FitContext:
    """The memory budget, the seed and the shared work of one or more fits. No fitted model keeps it.

    Fits that are handed the same context and bags compute each table of distances once. The tables go when the
    context does. `dataclasses.replace` gives a context with another seed and the same tables.

    Parameters
    ----------
    memory : int
        Bytes for working matrices. By default, what `memory_budget` or MILRUN_MEMORY says.
    seed : int
        The seed of what `fit_model` draws itself, such as the tuning folds.
    keep_tables : bool
        False saves memory where no table would be used twice.

    Examples
    --------
    >>> import milrun
    >>> musk, context = milrun.load_dataset("musk1"), FitContext(memory=500_000_000)
    >>> bags, _ = context.share(musk.bags)
    >>> models = [milrun.MIKernel(C=C).fit(bags, musk.labels, context=context) for C in (1, 100)]  # one kernel matrix
    """

    memory: int = field(default_factory=budget)
    seed: int = 0
    keep_tables: bool = True
    _workspaces: list[Workspace] = field(default_factory=list, repr=False)
    _shared: WeakSet[Bags] = field(default_factory=WeakSet, repr=False)
    _remembered: WeakKeyDictionary[Any, dict[Hashable, Any]] = field(default_factory=WeakKeyDictionary, repr=False)

    def require(self, size: int, what: str) -> None:
        """Refuse, before it is allocated, a matrix of `size` bytes that is past the budget. Messages call it `what`."""
        require(size, what, self.memory)

    def remember(self, owner: object, key: Hashable, compute: Callable[[], T]) -> T:
        """Call `compute` once for an `owner`, and a `key` that holds all else that the value depends on.

        The value is forgotten when `owner` goes, so it must not refer to `owner`.
        """
        known = self._remembered.setdefault(owner, {})
        if key not in known:
            known[key] = compute()
        value: T = known[key]
        return value

    def recall(self, owner: object, key: Hashable) -> Any:
        """What `remember` has kept for this `owner` and `key`, or None."""
        return self._remembered.get(owner, {}).get(key)

    def share(self, bags: Bags, others: Bags | None = None) -> tuple[Bags, Bags | None]:
        """The labelled `bags` and the unlabelled `others` as a method sees them: as doubles, with shared tables.

        Each bag's instances are put in an order that depends only on their values, so no tie or random draw in a
        fit can depend on the order in which they were given. Nothing is copied until a method asks for `instances`.
        What this method has returned passes through.
        """
        if bags in self._shared and (others is None or others in self._shared):
            return bags, others
        source = Ordered(bags if others is None else Joined(bags, others))
        source.may_have_missing = False  # a method never gets a missing value
        workspace = Workspace(source, self.memory // 2) if self.keep_tables else None
        first, rest = (SharedBags(source, part, workspace) for part in np.split(np.arange(len(source)), [len(bags)]))
        if workspace:
            self._workspaces.append(workspace)
        self._shared.update([first, rest])
        return first, None if others is None else rest
