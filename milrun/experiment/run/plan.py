"""Planning an experiment: read its data, and list its trials, each with the key that it is stored under."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from sklearn.utils.validation import has_fit_parameter

from milrun.core.budget import budget
from milrun.core.dataset import Dataset
from milrun.core.errors import InputError, UnavailableError, located
from milrun.core.groups import as_codes
from milrun.core.outcomes.kinds import to_plain
from milrun.data.catalogue.entries import catalogue, fetch, load_dataset
from milrun.data.cohort import what_was_read
from milrun.data.read import read_bags
from milrun.evaluation.screens import FEWEST_TARGETS
from milrun.experiment.config.loading import QUICK, Experiment, SweepPoint
from milrun.experiment.config.plug_ins import is_import_path, plug_in_errors
from milrun.experiment.config.recipe import Recipe
from milrun.experiment.config.schema import Config, DatasetSpec
from milrun.experiment.probes import PROBES
from milrun.experiment.run.fingerprint import fingerprint, hardware, versions
from milrun.experiment.run.trial import Job, digest
from milrun.experiment.store.records import FORMAT, UNAVAILABLE
from milrun.learning.leaks import mark_copies

MAX_TRIALS = 200_000


@dataclass(eq=False)
class Plan:
    """All that is needed to run an experiment: the list of its trials, the jobs that compute them, and the data.

    `trials` has a dict for each trial, in the order of trials.csv: its `dataset`, its value of each swept key, its
    `method`, its number as `trial`, and the `key` that it is stored under. One that is not to be run has a `status`
    in place of a key.
    """

    experiment: Experiment  # as it was given, before any stand-ins
    loaded: dict[str, Dataset]  # the datasets that the caller had read already
    info: dict[str, Any] = field(default_factory=dict)  # becomes run.json
    stand_in_warning: str | None = None  # says which datasets were replaced by stand-ins, and why
    trials: list[dict[str, Any]] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)
    datasets: dict[str, Dataset] = field(default_factory=dict)
    unavailable: dict[str, str] = field(default_factory=dict)  # for each dataset that could not be had, the cause


def make_plan(experiment: Experiment, loaded: dict[str, Dataset] | None = None) -> Plan:
    """Load and check the data, but for datasets that are `loaded` already, and list the work. Nothing is written."""
    experiment.require_extras()
    plan = Plan(experiment, loaded or {})
    stand_ins, plan.stand_in_warning = _needed_stand_ins(experiment.config)
    if stand_ins:
        experiment = _with_datasets_renamed(experiment, stand_ins)
    config, stands_for = experiment.config, {stand_in: name for name, stand_in in stand_ins.items()}
    recipes = {
        point: {spec.name: experiment.recipe(spec, point) for spec in config.methods}
        for point in experiment.sweep_points
    }
    plan.info = _run_info(experiment, recipes[experiment.sweep_points[0]])
    for spec in config.datasets:
        if not experiment.points_on(spec):
            raise InputError(f"no protocol lists the dataset {spec.name!r}")
        stand_in = None if spec.path else stands_for.get(spec.name, catalogue()[spec.catalogued].stand_in)
        facts = plan.info["datasets"][spec.name] = {"stand_in": stand_in}
        try:
            plan.datasets[spec.name] = _load(spec, experiment, plan.loaded)
            facts |= dataset_facts(plan.datasets[spec.name])
        except UnavailableError as error:
            plan.unavailable[spec.name] = str(error)
        for point in experiment.points_on(spec):
            _add_trials(plan, experiment, spec, point, recipes[point])
    outcomes = [dataset.outcome for dataset in plan.datasets.values()]
    has_default_metric = "metrics" not in config.report.model_fields_set
    if has_default_metric and outcomes and "accuracy" not in outcomes[0].leading_metrics:
        plan.info["config"]["report"]["metrics"] = list(outcomes[0].leading_metrics)
    return plan


def _run_info(experiment: Experiment, recipes: dict[str, Recipe]) -> dict[str, Any]:
    """The content of run.json, as far as it is known before the data is read."""
    methods = {name: recipe.facts() for name, recipe in recipes.items()}
    for name, recipe in recipes.items():
        if is_import_path(recipe.method):
            methods[name]["unlabeled"] = has_fit_parameter(recipe.source(), "unlabeled")
    info = {"format": FORMAT, "config": experiment.config.model_dump(mode="json"), "settings": experiment.swept_keys}
    info |= {QUICK: True} if QUICK in experiment.variants else {}
    return info | {"methods": methods, "datasets": {}, "versions": versions(), "hardware": hardware()}


def _load(spec: DatasetSpec, experiment: Experiment, loaded: dict[str, Dataset]) -> Dataset:
    if spec.name in loaded:
        dataset = loaded[spec.name]
    elif spec.path is None:
        dataset = load_dataset(spec.catalogued, relative_to=experiment.folder, **spec.read_options)
        dataset = dataset if dataset.origin else mark_copies(dataset)  # what is read from files has been checked
        dataset.bags.limited = True  # a benchmark's values are used as they were published
    else:
        dataset = read_bags(experiment.file(spec.path), relative_to=experiment.folder, **spec.read_options)
    return dataset if spec.standardize is None else replace(dataset, standardize=spec.standardize)


def dataset_facts(dataset: Dataset) -> dict[str, Any]:
    """What run.json says of a dataset."""
    # No method sees the bags' ids, instance labels, subgroups or patients, but they reach a trial's record.
    instance_labels = None if dataset.instance_labels is None else dataset.instance_labels.tolist()
    subgroups = [frame.to_csv() for frame in (dataset.subgroups, dataset.annotations) if frame is not None]
    facts: dict[str, Any] = {"sha256": dataset.digest(), "counts": dataset.counts(), "classes": list(dataset.classes)}
    patients = [] if dataset.patients is None else [as_codes(dataset.patients).tolist()]
    annotations = digest(dataset.ids, instance_labels, *subgroups, *patients)[:16]
    facts.update(outcome=to_plain(dataset.outcome), annotations=annotations)
    if groups := dataset.group_count():
        facts["groups"] = {"count": groups, "column": dataset.group_column or "group"}
    if patients:
        facts["patients"] = max(patients[0]) + 1
    if dataset.covariates is not None:
        facts["covariates"] = list(map(str, dataset.covariates.columns))
    if len(dataset.classes) > 2:
        facts["class_counts"] = {str(name): count for name, count in dataset.class_counts().items()}
    facts.update(read=what_was_read(dataset), flow=dict(dataset.flow), skipped_targets=list(dataset.skipped_targets))
    return facts | {"notices": list(dataset.notices), "warnings": list(dataset.warnings)}


def _add_trials(
    plan: Plan, experiment: Experiment, spec: DatasetSpec, point: SweepPoint, recipes: dict[str, Recipe]
) -> None:
    """Add the trials of one dataset at one point of the sweep. A method with fewer trials runs the first splits."""
    config, protocol, folder = experiment.config, point.protocol, experiment.folder
    dataset, facts = plan.datasets.get(spec.name), plan.info["datasets"][spec.name]
    row = {"dataset": spec.name, **{key: point.value(key) for key in experiment.swept_keys}}
    counts = {method.name: protocol.trial_count(dataset, config.trials_of(method)) for method in config.methods}
    if len(plan.trials) + sum(counts.values()) > MAX_TRIALS:
        raise InputError(f"the trials that are planned are past the limit of {MAX_TRIALS:,}; split the experiment")
    if dataset is None:
        status = f"{UNAVAILABLE}: its files could not be had; see `milrun fetch {spec.catalogued}`"
        for name, count in counts.items():
            plan.trials += [{**row, "method": name, "trial": trial, "status": status} for trial in range(count)]
        return
    with located(f"the {point.kind} protocol cannot use {spec.name}"), plug_in_errors(point.kind):
        protocol.check(dataset)
        _add_new(facts["warnings"], protocol.cautions(dataset))
        _add_new(facts["notices"], protocol.notices(dataset))
    protocol_code = fingerprint(type(protocol)) if is_import_path(point.kind) else ""
    if protocol_code:
        plan.info.setdefault("protocol_code", {})[point.kind] = protocol_code
    reasons = {name: recipe.why_unsuited(dataset) for name, recipe in recipes.items()}
    skipped = [f"Skipped {name}: {reason}." for name, reason in reasons.items() if reason]
    if len(skipped) == len(recipes):
        raise InputError(f"no method can be run on {spec.name}. {' '.join(skipped)}")
    _add_new(facts["warnings"], skipped)
    suited = {name: recipes[name].for_outcome(dataset.outcome) for name in recipes if not reasons[name]}
    if dataset.annotations is not None:
        suited = {name: replace(recipe, explained=True) for name, recipe in suited.items()}
    if len(dataset.outcome.target_names) >= FEWEST_TARGETS:
        featured = _featured(suited, config.report.reference)
        suited[featured] = replace(suited[featured], permuted=True)
    first = Job(spec.name, point.kind, protocol, config.seed, 0, {}, folder, budget(), protocol_code, spec.seed_name)
    jobs = [replace(first, split_number=number, recipes={}) for number in range(max(counts.values()))]
    for name, recipe in suited.items():
        prefix = _key_prefix(first, recipe, dataset, facts)
        for job in jobs[: counts[name]]:
            key = f"{prefix}-{job.split_number}"
            job.recipes[key] = recipe
            plan.trials.append({**row, "method": name, "trial": job.split_number, "key": key})
    plan.jobs += jobs


def _featured(recipes: dict[str, Recipe], reference: str | None) -> str:
    """The method whose targets a report describes: the reference, or else the first that sees all that there is."""

    def rank(name: str) -> tuple[bool, bool, bool]:
        return recipes[name].method in ("covariates", *PROBES), name != reference, not recipes[name].covariates

    return min(recipes, key=rank)


def _add_new(messages: list[str], more: Iterable[str]) -> None:
    messages += [text for text in more if text not in messages]


def _key_prefix(job: Job, recipe: Recipe, dataset: Dataset, facts: dict[str, Any]) -> str:
    """A hash of all that decides a trial's record, apart from the trial's number."""
    groups = [None if ids is None else ids.tolist() for ids in (dataset.copies, dataset.without_found_sites().groups)]
    # The outcome counts because the same labels may be classes or numbers.
    data = [facts["sha256"], facts["annotations"], facts["outcome"], dataset.indicators, groups]
    data += [dataset.feature_names] if recipe.explained else []
    options = job.protocol.model_dump()  # `identity` leaves out those that move no bag
    grid_order = list(recipe.grid)  # it breaks ties in tuning, and `digest` sorts keys
    return digest(job.identity, job.protocol_code, [*data, options], recipe.facts(), grid_order)[:32]


def _needed_stand_ins(config: Config) -> tuple[dict[str, str], str | None]:
    """The bundled stand-in that is to replace each dataset, and a warning that says so.

    If the config allows it, and a dataset that has a stand-in cannot be had, all that have one are replaced. So no mean
    or test mixes the two kinds, and only one download is waited for.
    """
    catalogued = [spec.name for spec in config.datasets if spec.path is None and spec.source is None]
    stand_ins = {name: stand_in for name in catalogued if (stand_in := catalogue()[name].fallback)}
    compares_both_kinds = any(spec.name in stand_ins.values() for spec in config.datasets)
    if config.stand_ins and not compares_both_kinds:
        for name in stand_ins:
            try:
                fetch(name)
            except UnavailableError as error:
                return stand_ins, (
                    f"dataset {name} is unavailable: {error}.\nRunning on the stand-in {stand_ins[name]} instead. "
                    "Every dataset that has a stand-in is replaced, so that no mean mixes the two kinds; to run on "
                    "those that you have, name just them with --datasets. Stand-ins are marked †, and are not "
                    "comparable with published figures."
                )
    return {}, None


def _with_datasets_renamed(experiment: Experiment, new_names: dict[str, str]) -> Experiment:
    """The experiment with the new names wherever its config lists datasets.

    A stand-in runs under its own name, so that no stored trial or table can pass for the real dataset's.
    """

    def renamed(names: Any) -> Any:
        return [renamed(name) for name in names] if isinstance(names, list) else new_names.get(names, names)

    content = experiment.config.model_dump(exclude_unset=True)
    report = content.get("report", {})
    for spec in content["datasets"]:
        spec["name"] = renamed(spec["name"])
    for section in (*content["protocol"], *report.get("figures", []), content.get("quick", {})):
        if "datasets" in section:
            section["datasets"] = renamed(section["datasets"])
    for group, names in report.get("groups", {}).items():
        report["groups"][group] = renamed(names)
    points = [replace(point, datasets=renamed(point.datasets)) for point in experiment.sweep_points]
    return replace(experiment, config=Config.model_validate(content), sweep_points=points)
