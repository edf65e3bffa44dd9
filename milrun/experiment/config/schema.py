"""The keys of a config file, as a `Config` with a `Spec` for each part. docs/config.md describes each key."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from milrun.core.errors import InputError, refuse_unknown
from milrun.data.options import ReadOptions

T = TypeVar("T")
# Where a list is expected, a config may give its one item alone.
ListOf = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
NonEmptyListOf = Annotated[ListOf[T], Field(min_length=1)]
TrialCount = Annotated[int, Field(ge=1, strict=True)]
SelectionRule = Literal["cv", "iwcv", "oracle", "none"]


class ConfigSection(BaseModel):
    """A mapping in a config. It is read-only, and refuses a key that it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            refuse_unknown("key", given, cls.model_fields)
            return {key: value for key, value in given.items() if value is not None}  # as in `title:` with no value
        return given


class DatasetSpec(ConfigSection, ReadOptions):
    """A catalogued dataset by name, or a file with the options to read it."""

    name: str = Field(min_length=1)
    path: str | None = None
    source: str | None = None  # the name in the catalogue, if it is not `name`
    standardize: bool | None = None  # None: as the catalogue says, and True for a file
    seed_name: str | None = None  # what its random numbers are drawn from, beside the seed, if that is not `name`

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _refuse_path_with_source(self) -> Self:
        if self.path is not None and self.source is not None:
            raise InputError("give a path or a source, not both")
        return self

    @property
    def catalogued(self) -> str:
        """Its name in the catalogue, if it has no path."""
        return self.source or self.name

    @property
    def read_options(self) -> dict[str, Any]:
        """The arguments for `read_bags` that the config gives."""
        return self.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)


class MethodSpec(ConfigSection):
    """A method, with the parameters that are fixed (`params`) and those that are tuned (`grid`)."""

    method: str  # a registered name, or an import path
    name: str = ""  # what tables call it; `method` if not given
    params: dict[str, JsonValue] = {}
    grid: dict[str, NonEmptyListOf[JsonValue]] = {}
    selection: SelectionRule | None = None
    covariates: bool = True  # whether it uses a dataset's covariates beside the instances
    true_weights: bool = False  # whether it is given the protocol's own importance weights, as an oracle
    trials: TrialCount | None = None  # a slow method runs only the first so many of the config's

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        given = {"method": given} if isinstance(given, str) else given
        return {"name": given.get("method", ""), **given} if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _refuse_fixed_and_tuned(self) -> Self:
        if both := self.params.keys() & self.grid.keys():
            raise InputError(f"{min(both)} is in both params and grid")
        return self


class FigureSpec(ConfigSection):
    """One picture: a panel for each dataset, of `metric` against the swept setting `x`."""

    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,60}$")
    kind: Literal["lines", "bars"] = "lines"
    x: str
    metric: str = "accuracy"
    series: str = "method"  # or a swept setting
    datasets: ListOf[str] = []  # all, if empty
    where: dict[str, JsonValue] = {}  # settings held at one value


class ReportSpec(ConfigSection):
    """What the report shows. It changes no score, but some metrics make a trial do more."""

    metrics: NonEmptyListOf[str] = ["accuracy"]  # one table each; tests are on the first
    published: str | None = None  # a table in datasets/published, or the path of a CSV file
    test: Literal["corrected", "paired"] = "corrected"
    reference: str | None = None  # the method that the others are compared with; the first, if not given
    groups: dict[str, ListOf[str]] = {}  # sets of datasets that get a mean row of their own
    figures: ListOf[FigureSpec] = []
    curves: bool | None = None  # ROC and its like, and confusion matrices; None: if the run has few cells
    drivers: bool = False  # which features and kinds of instance drive the scores
    percent: bool = False  # shares are printed as percentages
    digits: int | None = Field(default=None, ge=0, le=9, strict=True)  # after the point; None: 3, or 1 for percentages
    transpose: bool = False  # a row for each method, as a run of one cell has anyway
    latex_names: dict[str, str] = {}  # for some methods, what table.tex has in place of the name, unescaped

    @property
    def every_metric(self) -> list[str]:
        """The metrics of the tables and of the figures."""
        return [*self.metrics, *(figure.metric for figure in self.figures)]


class QuickSpec(ConfigSection):
    """What `--quick` cuts the experiment down to."""

    trials: TrialCount = 2
    datasets: NonEmptyListOf[str] | None = None
    methods: NonEmptyListOf[str] | None = None


class Config(ConfigSection):
    """A whole config file: every method is run on every dataset under every setting, `trials` times."""

    name: str = Field(min_length=1)
    title: str = ""
    datasets: NonEmptyListOf[DatasetSpec]
    protocol: NonEmptyListOf[dict[str, JsonValue]]
    methods: NonEmptyListOf[MethodSpec]
    sweep: dict[str, NonEmptyListOf[JsonValue]] = {}  # method parameters, each value run on the same splits
    trials: TrialCount = 10
    seed: int = Field(0, ge=0, strict=True)
    selection: SelectionRule = "cv"
    stand_ins: bool = False  # whether bundled stand-ins may replace datasets that cannot be downloaded
    tuning_folds: int = Field(5, ge=2, strict=True)
    report: ReportSpec = ReportSpec()
    quick: QuickSpec = QuickSpec()

    def trials_of(self, method: MethodSpec) -> int:
        """How many trials a method runs. In cross-validation, a trial is a repeat."""
        return min(self.trials, method.trials or self.trials)
