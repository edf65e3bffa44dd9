"""Each fast path against the usual way, in one run, on one thread, with the same split and parameters."""

import sys
from functools import partial

import numpy as np
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from threadpoolctl import threadpool_limits

import milrun
from benchmarks import plain
from benchmarks.common import duration, print_header, print_machine, print_row, reproduce, timed
from milrun.core.bags import mean_squared_distance
from milrun.core.problem import Problem
from milrun.evaluation.protocols.registry import PROTOCOLS
from milrun.numerics import nu
from milrun.numerics.kernels import set_kernel

NEWSGROUP = "alt.atheism"


def draw(dataset, kind="holdout", **options):
    return PROTOCOLS[kind](**options).draw(milrun.load_dataset(dataset), np.random.default_rng(0))


def report(work, against, ours, theirs, describe, inverse=False):
    (our_time, our_result), (their_time, their_result) = ours, theirs
    ratio = our_time / their_time if inverse else their_time / our_time
    print_row(
        work,
        against,
        f"{duration(our_time)} ({describe(our_result)})",
        f"{duration(their_time)} ({describe(their_result)})",
        f"{ratio:.2f}× the time" if inverse else f"{ratio:.{2 if ratio < 10 else 0}f}× faster",
    )


def accuracy(split):
    return lambda scores: f"{np.mean((scores > 0) == split.test_y):.3f}"


def fit_and_score(model, split, unlabeled=None):
    return model.fit(list(split.training.bags), split.training.y, unlabeled).decision_function(list(split.test))


def nu_fit():
    split = draw("elephant", "negative-unlabeled", negative_prior=0.3)
    for lam in (1.0, 1e-1, 1e-2, 1e-3, 1e-6):
        model = milrun.MILUD(prior=split.training.prior, lam=lam).fit(
            split.training.bags, split.training.y, split.training.unlabeled
        )
        task = Problem(
            split.training.bags, split.training.y == 1, np.ones(len(split.training.y)), split.training.unlabeled
        )
        problem, test = model._minimise_risk(task, model.scorer_.of(task.supervised.bags)), model.scorer_.of(split.test)
        rivals = {}
        for backend in ("CLARABEL", "OSQP"):
            try:
                rivals[backend] = timed(partial(nu.by_cvxpy, problem, backend))
            except milrun.InputError as error:
                print(f"{backend} at λ = {lam:g}: {error}", file=sys.stderr)
        backend = min(rivals, key=lambda name: rivals[name][0])

        def describe(fit, problem=problem, test=test):
            return f"{accuracy(split)(test @ fit[0] + fit[1])}; objective {plain.nu_objective(problem, *fit):.6g}"

        ours = timed(partial(nu.by_smo, problem))
        report(f"NU fit, elephant, λ = {lam:g}", f"cvxpy ({backend})", ours, rivals[backend], describe)


def mi_kernel():
    from sawmil import NSK, RBF

    for name in ("elephant", "musk2"):
        split = draw(name)
        gamma = 1 / mean_squared_distance(split.training.bags.instances)

        def theirs(split=split, gamma=gamma):
            model = NSK(C=10, kernel=RBF(gamma), solver="osqp", normalizer="featurespace", scale_C=False)
            return model.fit(list(split.training.bags), 2.0 * split.training.y - 1).decision_function(list(split.test))

        model = milrun.MIKernel(C=10, gamma=gamma, normalization="cosine", class_weight=None)
        ours = timed(partial(fit_and_score, model, split))
        report(f"MI-Kernel, {name}", "sawmil's NSK, OSQP", ours, timed(theirs), accuracy(split))


def against_plain(method, function, against, C, gamma_scale=1.0):
    for name in ("elephant", NEWSGROUP):
        split = draw(name)
        gamma = gamma_scale / mean_squared_distance(split.training.bags.instances)
        extra = [list(split.test)] if method == "misssvm" else []
        model = milrun.make_method(method, C=C, gamma=gamma, class_weight=None)
        ours = timed(partial(fit_and_score, model, split, *extra))
        theirs = timed(
            partial(function, list(split.training.bags), split.training.y, *extra, list(split.test), C, gamma), least=1
        )
        report(f"{method}, {name}", against, ours, theirs, accuracy(split))


def iterated_svms():
    against_plain("mi-svm", plain.mi_svm, "SVC from scratch each round", C=10.0)
    against_plain("misssvm", plain.miss_svm, "SVC from scratch each round", C=10.0)


def miles():
    against_plain("miles", plain.miles, "the full LP in HiGHS", C=10.0, gamma_scale=0.1)


def tuned_trial():
    for method, name in (("mi-kernel", "elephant"), ("mics", NEWSGROUP), ("mi-svm", "elephant"), ("milud", "elephant")):
        split = draw(name)
        model = milrun.make_method(method)
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        target = milrun.Unlabeled(split.test) if method == "mics" else None
        search = GridSearchCV(model, dict(model.default_grid), scoring="balanced_accuracy", cv=folds)

        def theirs(search=search, split=split, target=target):
            return search.fit(list(split.training.bags), split.training.y, unlabeled=target).decision_function(
                list(split.test)
            )

        ours = timed(partial(fit_and_score, milrun.Tuned(model), split, target))
        report(f"Tuned {method}, {name}", "GridSearchCV, nothing shared", ours, timed(theirs, least=1), accuracy(split))


def kernel():
    for name in ("elephant", "musk2"):
        bags = draw(name).training.bags
        first, second = bags[::2], bags[1::2]
        gamma = 1 / mean_squared_distance(bags.instances)
        left, product = gamma * first.instances, np.empty((first.n_instances, second.n_instances))

        def bare(left=left, second=second, product=product):
            return np.exp(np.matmul(left, second.instances.T, out=product), out=product)

        ours = timed(partial(set_kernel, first, second, gamma))
        report(f"Set kernel, {name}", "bare product and exp", ours, timed(bare), lambda k: f"{k.size:,} values", True)


def as_in_a_run(model, split):
    """On the protocol's own bags. As plain lists, a sparse feature under its noise would pass for a wild value."""
    return model.fit(split.training.bags, split.training.y, split.training.unlabeled).decision_function(split.test)


def auto_cost():
    for rival, kind, names in (
        ("milud", "negative-unlabeled", ("elephant", "sival_ab")),
        ("mics", "biased-sampling", (NEWSGROUP,)),
        ("mics", "category-shift", ("corel_dogs",)),
    ):
        for name in names:
            split = draw(name, kind)
            models = (
                milrun.make_method("auto", prior=split.training.prior),
                milrun.Tuned(milrun.make_method(rival, prior=split.training.prior)),
            )
            ours, theirs = (timed(partial(as_in_a_run, model, split)) for model in models)
            report(f"auto, {name}", f"tuned {rival}", ours, theirs, accuracy(split), inverse=True)


def jobs():
    command = "milud-table2", "--datasets", "corel_bm,corel_hd,elephant"
    two, one = (reproduce(*command, "--jobs", count) for count in ("2", "1"))
    report("`--jobs 2`, 3 of Table 2's sets", "`--jobs 1`", two, one, lambda timing: f"{timing['computed']:,} trials")


BENCHMARKS = [nu_fit, mi_kernel, iterated_svms, miles, tuned_trial, kernel, auto_cost, jobs]

if __name__ == "__main__":
    print_header("Work", "Against", "milrun (accuracy)", "The other (accuracy)", "Ratio")
    with threadpool_limits(1):
        for benchmark in BENCHMARKS:
            if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
                try:
                    benchmark()
                except milrun.UnavailableError as error:
                    print(f"{benchmark.__name__} is incomplete: {error}", file=sys.stderr)
    print_machine()
