"""A small contract for the networks, and what happens without torch."""

import pickle
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import milrun
from milrun import Bags, FitContext, InputError, Tuned, make_method
from milrun.core.inputs import Labels
from milrun.core.outcomes.number import Number
from milrun.core.outcomes.survival import Survival, survival_labels
from milrun.data.schema import Schema
from milrun.experiment.run import fingerprint
from milrun.learning.model import read_model
from milrun.methods import registry
from milrun.methods.neural import architectures, batches
from milrun.methods.neural.batches import BagLoader, validation_mask
from milrun.study.compare import _methods
from tests.conftest import ROOT, needs_deep
from tests.synthetic import witness_bags, write_table

NETWORKS = [name for name, info in registry.METHOD_INFO.items() if info.extra == "deep"]
BAGS, Y = witness_bags(20, 20)
NEW, NEW_Y = witness_bags(15, 15, seed=1)
each_network = pytest.mark.parametrize("name", NETWORKS)


def small(name, **params):
    return make_method(name, **{"hidden": 16, "max_epochs": 8, "learning_rate": 0.01} | params)


@needs_deep
@each_network
def test_it_learns_by_its_seed_alone_and_keeps_plain_data(name):
    import torch

    state = torch.get_rng_state()
    model = small(name).fit(BAGS, Y)
    expected = model.decision_function(NEW)
    assert torch.equal(torch.get_rng_state(), state)
    assert model.score(NEW, NEW_Y) >= 0.85
    torch.rand(1)
    # The budget is too small to keep the bags, so they are read again at each step.
    again = clone(model).fit([bag[::-1] for bag in BAGS], Y, context=FitContext(100))
    np.testing.assert_array_equal(again.decision_function([bag[::-1] for bag in NEW]), expected)
    np.testing.assert_array_equal(model.decision_function(NEW[:1]), expected[:1])
    stored = pickle.dumps(model)
    assert b"torch" not in stored
    np.testing.assert_array_equal(pickle.loads(stored).decision_function(NEW), expected)
    found, turned = (model.instance_scores([bag[::step] for bag in NEW[:15]]) for step in (1, -1))
    np.testing.assert_array_equal(np.concatenate(found), np.concatenate([scores[::-1] for scores in turned]))
    if name != "transmil":  # whose attention need not favour the witness
        assert np.mean([scores.argmax() == 0 for scores in found]) >= 0.8


@needs_deep
@each_network
def test_one_labelled_class_and_bags_of_one_instance(name):
    firsts, new = ([bag[:1] for bag in bags] for bags in (BAGS, NEW))
    assert small(name).fit(firsts[20:], Y[20:], new).score(firsts, Y) >= 0.7


def loader_of(bags, device="cpu"):
    """A loader that leaves the bags' values as they are."""
    problem = SimpleNamespace(context=FitContext())
    problem.supervised = problem.root = problem
    problem.bags = problem.context.share(Bags.from_list(bags))[0]
    return BagLoader(problem, np.zeros(problem.bags.n_features), 1.0, device)


def smooth_svm(scores, labels):
    """The smooth top-1 SVM loss of Berrada et al. (2018), which CLAM uses."""
    wrong = labels != labels.new_tensor([0, 1])
    return (scores + wrong - scores.gather(1, labels.long())).logsumexp(dim=1).mean()


@needs_deep
@pytest.mark.parametrize("name", ["abmil", "dsmil", "clam"])
def test_a_padded_batch_has_torchmils_loss_for_each_bag_alone(name):
    import torch

    as_torchmil = {"abmil": {}, "dsmil": {"smooth": False}, "clam": {"n_sampled": 3, "subtyping": True}}
    model = small(name, dropout=0.0, **as_torchmil[name])
    network, loader = model._build(3), loader_of(BAGS)
    vars(network)["inst_loss_fn"] = smooth_svm  # torchmil's own mixes up the instances' labels
    [batch] = loader.batches(np.arange(15, 25))
    positions, (values, mask) = batch.positions, loader.padded(batch)
    labels = Y[positions].astype(np.float32)
    found = model._losses(network, values, mask, torch.tensor(labels)).tolist()
    # CLAM's authors average the two classes' instance losses, which torchmil adds.
    shares, expected = {"abmil": [1], "dsmil": [0.5, 0.5], "clam": [0.7, 0.15]}[name], []
    for position, label in zip(positions, labels, strict=True):
        _, terms = network.compute_loss(torch.tensor([label]), torch.tensor(BAGS[position][None]).float())
        expected.append(np.dot(shares, [term.item() for term in terms.values()]))
    assert not mask.all()
    np.testing.assert_allclose(found, expected, atol=1e-5)


@needs_deep
def test_exact_transmil_is_torchmils_with_plain_attention_in_place_of_nystroms():
    import torch

    model, values = small("transmil"), torch.tensor(np.random.default_rng(0).normal(size=(2, 23, 3))).float()
    network = model._build(3)
    found = model._forward(network, values, None)
    for layer in network.layers:
        plain = torch.nn.MultiheadAttention(16, 4, bias=False, batch_first=True)
        plain.load_state_dict({"in_proj_weight": layer.att_module.qkv_nn.weight, "out_proj.weight": torch.eye(16)})
        layer.att_module.forward = lambda x, plain=plain, **_: plain(x, x, x)[0]
    np.testing.assert_allclose(found.tolist(), network(values).tolist(), atol=1e-5)


@needs_deep
def test_mi_net_is_three_layers_and_a_maximum():
    model = small("mi-net", max_epochs=1).fit(BAGS, Y)
    weights, rows = model.weights_, (NEW[0] - model.origin_) / model.unit_
    for layer in (0, 2, 4):
        rows = np.maximum(rows @ weights[f"embedding.{layer}.weight"].T + weights[f"embedding.{layer}.bias"], 0)
    expected = weights["classifier.weight"] @ rows.max(axis=0) + weights["classifier.bias"]
    np.testing.assert_allclose(model.decision_function(NEW[:1]), expected, atol=1e-5)


@needs_deep
def test_abmil_learns_many_classes_in_one_network_that_attends_for_each():
    def birds(seed):
        kinds, bags = np.arange(60) % 3, np.random.default_rng(seed).normal(size=(60, 4, 3))
        bags[np.arange(60), 0, kinds] += 6
        return bags, kinds

    model, (new, kinds) = small("abmil", max_epochs=20).fit(*birds(0)), birds(1)
    assert model.estimators_ == []
    assert model.score(new, kinds) >= 0.9
    found = [scores[:, kind].argmax() for scores, kind in zip(model.instance_scores(new), kinds, strict=True)]
    assert np.mean(np.equal(found, 0)) >= 0.8


def graded(seed):
    """Bags whose first instance alone shows two hidden levels, and those levels."""
    rng = np.random.default_rng(seed)
    bags, levels = rng.normal(size=(100, 4, 3)), rng.normal(size=(100, 2))
    bags[:, 0] = np.c_[levels, np.full(100, 5)]
    return bags, levels


@needs_deep
def test_abmil_learns_a_number_a_survival_time_and_targets_with_missing_labels():
    (bags, levels), (new, truth), rng = graded(0), graded(1), np.random.default_rng(2)
    method = small("abmil", max_epochs=12)

    def scores(outcome, y):
        return clone(method).fit(bags, Labels(outcome, y)).decision_function(new)

    assert np.corrcoef(scores(Number(), 1000 + 50 * levels[:, 0]), truth[:, 0])[0, 1] > 0.9
    event, censored = rng.exponential(np.exp(-2 * levels[:, 0])), rng.exponential(3, 100)
    risks = scores(Survival(), survival_labels(event < censored, np.minimum(event, censored)))
    assert np.corrcoef(risks, truth[:, 0])[0, 1] > 0.8
    labels = np.where(rng.random((100, 2)) < 0.3, np.nan, levels > 0)
    assert (((clone(method).fit(bags, labels).decision_function(new) > 0) == (truth > 0)).mean(axis=0) > 0.8).all()


@needs_deep
def test_abmil_is_the_same_when_a_step_is_too_large_to_hold(monkeypatch):
    model = small("abmil", max_epochs=2, dropout=0.5)  # the second pass must draw the dropout of the first
    expected = model.fit(BAGS, Y).decision_function(NEW)
    monkeypatch.setattr(architectures, "_MAX_HELD_VALUES", 0)
    np.testing.assert_allclose(model.fit(BAGS, Y).decision_function(NEW), expected, atol=1e-6)


@needs_deep
def test_a_saved_network_says_what_the_fitted_one_says(tmp_path):
    model = milrun.fit_model(small("clam", max_epochs=2), milrun.TrainingSet(BAGS, Y))
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(
        read_model(tmp_path / "model")[0].decision_function(NEW), model.decision_function(NEW)
    )


@needs_deep
def test_weights_decide_what_bags_that_look_alike_are_called():
    same, y = [np.ones((2, 3))] * 40, np.repeat([1, 0], [10, 30])

    def logit(weights=None, **params):
        model = small("abmil", max_epochs=60, batch_size=40, learning_rate=0.05, validation_share=0, **params)
        return model.fit(same, y, sample_weight=weights).decision_function(same[:1]).item()

    found = [logit(), logit(class_weight=None), logit(1 + 8 * y, class_weight=None)]
    np.testing.assert_allclose(found, np.log([1, 1 / 3, 3]), atol=0.15)


@needs_deep
def test_it_stops_early_on_noise_and_keeps_the_best_epoch():
    noise, y = witness_bags(20, 20, shift=0, features=20)
    model = small("abmil", max_epochs=50, min_steps=0, patience=3).fit(noise, y)
    assert len(model.validation_losses_) - 3 == model.best_epoch_ == model.validation_losses_.argmin() + 1
    cut_short = small("abmil", max_epochs=model.best_epoch_).fit(noise, y)
    np.testing.assert_array_equal(model.decision_function(noise), cut_short.decision_function(noise))
    assert small("abmil", random_state=1, max_epochs=1).fit(noise, y).validation_losses_ != model.validation_losses_[0]


@needs_deep
def test_no_epoch_before_min_steps_is_cached_though_its_loss_is_lower():
    noise, y = witness_bags(20, 20, shift=0, features=20)  # 32 training bags make 4 steps an epoch
    kept = [small("abmil", max_epochs=20, min_steps=steps).fit(noise, y).best_epoch_ for steps in (0, 40, 1000)]
    assert kept[0] < 10 <= kept[1] < kept[2] == 20


@needs_deep
def test_tuning_few_groups_and_a_bad_device():
    tuned = Tuned(small("abmil"), {"learning_rate": [1e-9, 0.01]}, folds=2).fit(BAGS, Y)
    assert tuned.best_params_ == {"learning_rate": 0.01}
    with pytest.warns(UserWarning, match="nothing stops early"):
        assert small("abmil").fit(BAGS, Y, groups=Y).best_epoch_ == 8
    for device in ("gpu", "cuda:99"):
        with pytest.raises(InputError, match=f"device is '{device}'"):
            small("abmil", device=device).fit(BAGS, Y)


@pytest.mark.parametrize("seed", range(5))
def test_whole_groups_are_held_out_with_both_classes_on_each_side(seed):
    rng, positive = np.random.default_rng(seed), np.arange(100) < 30
    assert np.bincount(positive[validation_mask(positive, None, 0.2, rng)]).tolist() == [14, 6]
    for groups in (rng.integers(12, size=100), np.digitize(np.arange(100), [15, 30, 65])):
        held = validation_mask(positive, groups, 0.2, rng)
        assert not set(groups[held]) & set(groups[~held])
        assert set(positive[held]) == set(positive[~held]) == {False, True}


@needs_deep
def test_a_large_bag_is_not_batched_with_small_ones_and_gives_a_new_sample_at_each_step():
    loader, rng = loader_of([np.arange(size)[:, None] for size in (5, 3000, 8)]), np.random.default_rng(0)
    assert [batch.positions.tolist() for batch in loader.batches(np.arange(3))] == [[0, 2], [1]]
    first, second = (set(loader.padded(*loader.batches(np.array([1]), 100, rng))[0].ravel().tolist()) for _ in range(2))
    assert len(first) == len(second) == 100 > 5 * len(first & second)


@needs_deep
@each_network
def test_every_tensor_of_a_step_is_on_the_device(name):
    """Torch's device "meta" holds no values, but refuses to mix with another device as a GPU does."""
    model, loader = small(name, device="meta", dropout=0.25), loader_of(BAGS, "meta")
    network, [batch] = model._build(3), loader.batches(np.arange(8))
    values, mask = loader.padded(batch)
    model._losses(network, values, mask, *model._tensors(np.ones(8, np.float32))).sum().backward()
    assert {weight.grad.device.type for weight in network.parameters() if weight.grad is not None} == {"meta"}
    assert model._attention(network, values[:1], mask[:1]).device.type == "meta"


@needs_deep
def test_half_precision_gives_nearly_the_same_network_whether_or_not_the_bags_are_kept(monkeypatch):
    exact = small("abmil", max_epochs=3).fit(BAGS, Y).decision_function(NEW)
    monkeypatch.setattr(batches, "_WIDE", 0)
    monkeypatch.setattr(batches, "_MANY_VALUES", 0)
    kept, streamed = (
        small("abmil", max_epochs=3).fit(BAGS, Y, context=FitContext(memory)).decision_function(NEW)
        for memory in (10**9, 100)
    )
    np.testing.assert_array_equal(kept, streamed)
    assert 0 < np.abs(kept - exact).max() < 0.05 * exact.std()


@needs_deep
def test_it_starts_anew_only_while_it_is_at_chance(monkeypatch):
    train, losses = milrun.ABMIL._train, []

    def first_goes_astray(self, network, loader, objective, *rest):
        astray = replace(objective, response=-objective.response) if not losses else objective
        attempt = train(self, network, loader, astray, *rest)
        losses.append(attempt.loss if losses else 1.0)
        return attempt._replace(loss=losses[-1])

    monkeypatch.setattr(milrun.ABMIL, "_train", first_goes_astray)
    assert small("abmil").fit(BAGS, Y).score(NEW, NEW_Y) >= 0.85
    assert len(losses) == 2


def test_the_fingerprint_covers_the_optional_libraries(monkeypatch):
    def with_new(library, method):
        monkeypatch.setattr(fingerprint, "version", lambda name: "2" if name == library else "1")
        return fingerprint.fingerprint.__wrapped__(method)

    assert len({with_new(library, milrun.ABMIL) for library in ("torch", "torchmil", None)}) == 3
    assert with_new("torch", milrun.MeanPool) == with_new(None, milrun.MeanPool)


def test_without_the_extra_it_says_how_to_install_it_before_any_run(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "find_spec", lambda name: None)
    for attempt in (lambda: make_method("clam"), lambda: milrun.CLAM().fit(BAGS, Y)):
        with pytest.raises(InputError, match=r"pip install .*\[deep\]"):
            attempt()
    (tmp_path / "a.yaml").write_text(
        "{datasets: musk1, protocol: {kind: holdout}, methods: [mean-pool, abmil], quick: {methods: mean-pool}}"
    )
    for command in (["run", "a.yaml"], ["reproduce", "all"]):
        result = cli(*command)
        assert (result.status, "[deep]" in result.err, (tmp_path / "results").exists()) == (2, True, False)
    assert cli("run", "a.yaml", "--quick", "--jobs", 1).status == 0


def test_importing_the_networks_does_not_import_torch():
    code = "import sys, milrun; milrun.TransMIL(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


@needs_deep
def test_a_network_that_was_fitted_on_a_gpu_scores_on_the_cpu_unless_asked(cli, tmp_path):
    write_table(tmp_path / "bags.csv", BAGS, Y)
    data = milrun.read_bags("bags.csv")
    model = milrun.fit_model(small("abmil"), milrun.TrainingSet(data.bags, data.labels))
    expected, model.schema = model.decision_function(data), Schema.of(data)
    model.estimator.device = "cuda:99"
    model.save("model")
    assert cli("predict", "model", "bags.csv", "--out", "scores.csv").status == 0
    np.testing.assert_allclose(pd.read_csv("scores.csv")["score"], expected, atol=1e-5)
    assert "torch cannot use" in cli("predict", "model", "bags.csv", "--out", "s.csv", "--device", "cuda:99").err


@needs_deep
def test_every_command_takes_a_device_and_gives_the_same_results_there(cli, tmp_path):
    """To milrun, "cpu:0" is a device like any other: torch computes on it."""
    write_table(tmp_path / "bags.csv", BAGS, Y)
    write_table(tmp_path / "new.csv", NEW, NEW_Y, [f"n{number}" for number in range(len(NEW))])
    (tmp_path / "a.yaml").write_text(
        "{datasets: [{name: b, path: bags.csv}], protocol: {kind: holdout}, trials: 2,"
        " methods: [auto, mean-pool, {method: abmil, selection: none, params: {max_epochs: 2}}]}"
    )
    for out, options in (("here", ["--jobs", 1]), ("there", ["--device", "cpu:0", "--jobs", 2])):
        assert cli("run", "a.yaml", "--out", out, *options).status == 0
    here, there = (pd.read_parquet(f"{out}/predictions.parquet")["score"] for out in ("here", "there"))
    np.testing.assert_allclose(here, there, atol=1e-3)
    assert cli("fit", "bags.csv", "--out", "model", "--device", "cpu:0").status == 0
    assert cli("evaluate", "model", "new.csv", "--device", "cpu:0").status == 0
    for command in (["compare", "bags.csv"], ["evaluate", "model", "new.csv"], ["reproduce", "benchmark"]):
        assert "torch cannot use" in cli(*command, "--device", "cuda:99").err
    data = milrun.read_bags("bags.csv")
    assert ["abmil" in _methods(data, None, device)[0] for device in (None, "cpu", "cuda")] == [False, False, True]
