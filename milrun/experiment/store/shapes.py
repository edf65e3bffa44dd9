"""What a report relies on in stored JSON. Each check raises a `ValueError` that says where the shape is wrong."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, Json, TypeAdapter, ValidationError

from milrun.experiment.config.schema import ReportSpec, explain


class _Named(BaseModel):
    name: str


class _Config(_Named):
    seed: int
    trials: int
    methods: list[_Named]
    protocol: Annotated[list[dict[str, Any]], Field(min_length=1)]
    report: ReportSpec = ReportSpec()


class _Method(BaseModel):
    selection: str
    grid: dict[str, list[Any]] = {}


class _Dataset(BaseModel):
    stand_in: str | None = None
    sha256: str = ""
    counts: dict[str, int] = {}
    classes: list[str] = []
    notices: list[str] = []
    warnings: list[str] = []


class _Traceback(BaseModel):
    method: str
    text: str
    trials: int


class _Figure(BaseModel):
    dataset: str
    method: str
    mean: float


class _Info(BaseModel):
    format: int
    config: _Config
    settings: list[str]
    methods: dict[str, _Method]
    datasets: dict[str, _Dataset]
    versions: dict[str, Any]
    hardware: dict[str, Any]
    timing: dict[str, Any] = {}
    tracebacks: list[_Traceback] = []
    published: list[_Figure] = []


class _Place(BaseModel, strict=True):
    dataset: str
    method: str
    trial: int
    key: str = ""


class _Record(BaseModel, strict=True):
    status: Annotated[str, Field(pattern=r"^(ok$|pending$|failed: |unavailable: )")]
    params: Json[dict[str, Any]] = {}
    warnings: str = ""
    traceback: str = ""


_ROWS = TypeAdapter(Annotated[list[dict[str, Any]], Field(min_length=1)])


def _check(validate: Any, content: Any) -> None:
    try:
        validate(content)
    except ValidationError as error:
        raise ValueError(explain(error)) from None


def check_info(info: Any) -> None:
    """Check the content of run.json."""
    _check(_Info.model_validate, info)


def check_places(rows: Any, info: dict[str, Any]) -> None:
    """Check that there are trials, each with a place in the tables that `info` describes."""
    _check(_ROWS.validate_python, rows)
    for row in rows:
        _check(_Place.model_validate, row)
        for part in ("dataset", "method"):
            if row[part] not in info[f"{part}s"]:
                raise ValueError(f"the {part} {row[part]!r} is not one of the run's")
        if lacking := set(info["settings"]) - row.keys():
            raise ValueError(f"a trial lacks the setting {min(lacking)!r}")


def check_record(record: Any, numbers: frozenset[str]) -> None:
    """Check a trial's record, in which the entries that `numbers` names are optional."""
    _check(_Record.model_validate, record)
    for name in numbers & record.keys():
        if not isinstance(record[name], int | float):
            raise ValueError(f"{name} is not a number")
