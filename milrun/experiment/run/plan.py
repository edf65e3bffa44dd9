"""From a checked config to the list of trials, each with the key that it is stored under."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from sklearn.utils.validation import has_fit_parameter

from milrun.core.budget import budget
from milrun.core.dataset import Dataset
from milrun.core.errors import InputError, UnavailableError
from milrun.core.outcomes.kinds import to_plain
from milrun.data.catalogue.entries import catalogue, load_dataset
from milrun.data.cohort import what_was_read
from milrun.data.read import read_bags
from milrun.diagnostics.leaks import mark_copies
from milrun.experiment.config.loading import Experiment
from milrun.experiment.config.plug_ins import is_import_path, plug_in_errors
from milrun.experiment.config.recipe import Recipe
from milrun.experiment.config.schema import DatasetSpec, located
from milrun.experiment.config.settings import Setting
from milrun.experiment.run.fallbacks import fall_back
from milrun.experiment.run.fingerprint import fingerprint
from milrun.experiment.run.provenance import hardware, versions
from milrun.experiment.run.trial import Job, digest
from milrun.experiment.store.records import FORMAT, UNAVAILABLE

MAX_TRIALS = 200_000


@dataclass(eq=False)
class Plan:
    """An experiment's trials, the jobs that compute them, and the data that the jobs need."""

    info: dict[str, Any]  # becomes run.json
    rows: list[dict[str, Any]] = field(default_factory=list)  # each trial's place in the tables, and its `key`
    jobs: list[Job] = field(default_factory=list)
    datasets: dict[str, Dataset] = field(default_factory=dict)
    unavailable: dict[str, str] = field(default_factory=dict)  # the cause for each dataset
    fallback_warning: str | None = None  # says which datasets were replaced by stand-ins, and why


def _load(spec: DatasetSpec, experiment: Experiment, loaded: dict[str, Dataset]) -> Dataset:
    if spec.name in loaded:
        dataset = loaded[spec.name]
    elif spec.path is None:
        dataset = load_dataset(spec.catalogued, relative_to=experiment.folder, **spec.read_options)
        dataset = dataset if dataset.reading else mark_copies(dataset)  # what is read from files has been checked
        dataset.bags.limited = True  # a benchmark's values are used as they were published
    else:
        dataset = read_bags(experiment.file(spec.path), relative_to=experiment.folder, **spec.read_options)
    return dataset if spec.standardize is None else replace(dataset, standardize=spec.standardize)


def dataset_facts(dataset: Dataset) -> dict[str, Any]:
    """What run.json says of a dataset."""
    # No method sees the bags' ids, the instance labels or the subgroups, but they reach a trial's record.
    marks = None if dataset.instance_labels is None else dataset.instance_labels.tolist()
    subgroups = [] if dataset.subgroups is None else [dataset.subgroups.to_csv()]
    facts: dict[str, Any] = {"sha256": dataset.digest(), "counts": dataset.counts(), "classes": list(dataset.classes)}
    facts.update(outcome=to_plain(dataset.outcome), annotations=digest(dataset.ids, marks, *subgroups)[:16])
    if groups := dataset.group_count():
        facts["groups"] = {"count": groups, "column": dataset.reading.get("group column", "group")}
    if dataset.covariates is not None:
        facts["covariates"] = list(map(str, dataset.covariates.columns))
    if len(dataset.classes) > 2:
        facts["class_counts"] = {str(name): count for name, count in dataset.class_counts().items()}
    facts.update(read=what_was_read(dataset), flow=dict(dataset.flow), skipped_targets=list(dataset.skipped_targets))
    return facts | {"notices": list(dataset.notices), "warnings": list(dataset.warnings)}


def _check_size(experiment: Experiment) -> None:
    config, splits = experiment.config, 0
    for spec in config.datasets:
        if not experiment.covering(spec):
            raise InputError(f"no protocol lists the dataset {spec.name!r}")
        splits += sum(item.protocol.splits_per_trial for item in experiment.covering(spec))
    planned = splits * sum(map(config.trials_of, config.methods))
    if planned > MAX_TRIALS:
        raise InputError(f"{planned:,} trials are planned, past the limit of {MAX_TRIALS:,}; split the experiment")


def make_plan(experiment: Experiment, loaded: dict[str, Dataset] | None = None) -> Plan:
    """Load and check the data, but for datasets that are `loaded` already, and list the work. Nothing is written."""
    experiment.require_extras()
    _check_size(experiment)
    experiment, stands_for, fallback_warning = fall_back(experiment)
    config = experiment.config
    recipes = {
        item: {spec.name: experiment.recipe(spec, item).fingerprinted(experiment.folder) for spec in config.methods}
        for item in experiment.settings
    }
    methods = {name: asdict(recipe) for name, recipe in recipes[experiment.settings[0]].items()}
    for name, recipe in recipes[experiment.settings[0]].items():
        if is_import_path(recipe.method):
            methods[name]["unlabeled"] = has_fit_parameter(recipe.source(experiment.folder), "unlabeled")
    info = {"format": FORMAT, "config": config.model_dump(mode="json"), "settings": experiment.columns}
    plan = Plan(info | {"methods": methods, "datasets": {}, "versions": versions(), "hardware": hardware()})
    plan.fallback_warning = fallback_warning
    for spec in config.datasets:
        stand_in = None if spec.path else stands_for.get(spec.name, catalogue()[spec.catalogued].stand_in)
        facts = plan.info["datasets"][spec.name] = {"stand_in": stand_in}
        try:
            plan.datasets[spec.name] = _load(spec, experiment, loaded or {})
            facts |= dataset_facts(plan.datasets[spec.name])
        except UnavailableError as error:
            plan.unavailable[spec.name] = str(error)
        for setting in experiment.covering(spec):
            _add_cell(plan, experiment, spec, setting, recipes[setting])
    outcomes = [dataset.outcome for dataset in plan.datasets.values()]
    if "metrics" not in config.report.model_fields_set and outcomes and not outcomes[0].class_names:
        plan.info["config"]["report"]["metrics"] = list(outcomes[0].leading_metrics)
    return plan


def _suited(
    recipes: dict[str, Recipe], dataset: Dataset, name: str, facts: dict[str, Any], experiment: Experiment
) -> dict[str, Recipe]:
    """The methods that can learn a dataset's target. The others are skipped, with a warning that says why."""
    reasons = {method: recipe.unsuited(dataset, experiment.folder) for method, recipe in recipes.items()}
    skipped = [f"Skipped {method}: {reason}." for method, reason in reasons.items() if reason]
    if len(skipped) == len(recipes):
        raise InputError(f"no method can be run on {name}. {' '.join(skipped)}")
    facts["warnings"] += [text for text in skipped if text not in facts["warnings"]]
    suited = {method: recipe for method, recipe in recipes.items() if not reasons[method]}
    return {method: recipe.for_outcome(dataset.outcome, experiment.folder) for method, recipe in suited.items()}


def _add_cell(
    plan: Plan, experiment: Experiment, spec: DatasetSpec, setting: Setting, recipes: dict[str, Recipe]
) -> None:
    """Add the trials of one dataset under one setting. A method with fewer trials runs the first splits."""
    config, protocol = experiment.config, setting.protocol
    dataset, facts = plan.datasets.get(spec.name), plan.info["datasets"][spec.name]
    place = {"dataset": spec.name, **{name: setting.value(name) for name in experiment.columns}}
    counts = {method.name: protocol.trial_count(dataset, config.trials_of(method)) for method in config.methods}
    if dataset is None:
        status = f"{UNAVAILABLE}: its files could not be had; see `milrun fetch {spec.catalogued}`"
        for name, count in counts.items():
            plan.rows += [{**place, "method": name, "trial": trial, "status": status} for trial in range(count)]
        return
    with located(f"the {setting.kind} protocol cannot use {spec.name}"), plug_in_errors(setting.kind):
        protocol.check(dataset)
        facts["warnings"] += [text for text in protocol.cautions(dataset) if text not in facts["warnings"]]
        facts["notices"] += [text for text in protocol.notices(dataset) if text not in facts["notices"]]
    first = Job(spec.name, setting.kind, protocol, config.seed, 0, {}, experiment.folder, budget(), "", spec.seed_name)
    if is_import_path(setting.kind):
        first = replace(first, protocol_code=fingerprint(type(protocol)))
        plan.info.setdefault("protocol_code", {})[setting.kind] = first.protocol_code
    recipes = _suited(recipes, dataset, spec.name, facts, experiment)
    # The whole question: the same codes may be classes or numbers, and `identity` leaves out options that move no bag.
    groups = [None if own is None else own.tolist() for own in (dataset.copies, dataset.without_found_sites().groups)]
    data = [facts["sha256"], facts["annotations"], facts["outcome"], dataset.indicators, groups, protocol.model_dump()]
    jobs = [replace(first, trial=trial, recipes={}) for trial in range(max(counts.values()))]
    for name, recipe in recipes.items():
        stem = digest(first.identity, first.protocol_code, data, asdict(recipe), list(recipe.grid))[:32]
        for job in jobs[: counts[name]]:
            key = f"{stem}-{job.trial}"
            job.recipes[key] = recipe
            plan.rows.append({**place, "method": name, "trial": job.trial, "key": key})
    plan.jobs += jobs
