"""The flags that several commands share, with their defaults. A command takes them as keyword arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from milrun.core.device import check_device
from milrun.core.errors import InputError, located
from milrun.data.read import checked_options
from milrun.experiment.config.loading import Overrides
from milrun.files import Outputs, StudyIdentity


@dataclass(frozen=True, kw_only=True)
class RunOptions(Overrides):
    """The options of `run` and `reproduce`. `run_config` describes them."""

    add: Sequence[str] = ()
    set: Sequence[str] = ()
    jobs: int | None = None
    scheduler: str | None = None
    device: str | None = None
    memory: str | None = None
    force: bool = False

    def __post_init__(self) -> None:
        for name, value, least in (("trials", self.trials, 1), ("seed", self.seed, 0), ("jobs", self.jobs, 1)):
            if value is not None and value < least:
                raise InputError(f"{name} is {value}, but should be at least {least}")
        if self.device and not self.scheduler:  # whose workers may have what this machine lacks
            check_device(self.device)


class DataOptions(BaseModel, extra="allow", frozen=True):
    """The options of every command on a user's bags. Any further keyword is one of the `ReadOptions`."""

    seed: int = 0
    device: str | None = None
    memory: str | None = None
    force: bool = False

    def __init__(self, **options: Any) -> None:
        with located("in the options"):
            super().__init__(**options)

    @property
    def read_options(self) -> dict[str, Any]:
        """The reading options that were given, in their usual form."""
        given = {name: value for name, value in (self.model_extra or {}).items() if value is not None}
        checked = checked_options(given)
        return {name: getattr(checked, name) for name in given}

    def outputs(self, study: StudyIdentity, *inputs: Path | None) -> Outputs:
        """What a command may write for a `study`: not over its `inputs`, or the tables that the options name."""
        tables = [*self.read_options.get("labels", []), self.read_options.get("splits")]
        return Outputs(study, self.force, [Path(path) for path in (*inputs, *tables) if isinstance(path, str | Path)])


class FitOptions(DataOptions, frozen=True):
    """The options of the commands that fit a model."""

    method: str = "auto"  # a registered name or an import path
    prior: float | None = None
    false_alarm_rate: float | None = None
    scale: bool = True
