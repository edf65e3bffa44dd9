import io
import tarfile

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import mutual_info_score

from milrun import load_dataset
from milrun.data.catalogue import newsgroups
from milrun.data.catalogue.entries import catalogue
from milrun.data.catalogue.newsgroups import draw_posts, marking_words, read_corpus, tf_idf
from milrun.evaluation.protocols.shift import BiasedSampling
from scripts import bundle_newsgroups
from tests.data.test_catalogue import load_or_skip

TARGETS = [name for name, entry in catalogue().items() if entry.loader == "newsgroup"]


def test_the_bundle_drops_headers_cross_posts_copies_and_spelling(tmp_path):
    body = "apple banana cherry damson elder"
    posts = {
        "a/1": ("a", f"{body} fig fig"),
        "a/2": ("a,elsewhere", f"{body} zebra"),
        "a/3": ("a, b", f"{body} fig zebra zebra"),
        "b/3": ("a, b", f"{body} fig zebra zebra"),
        "b/4": ("b", f"{body} fig fig"),  # a copy of a/1
        "b/5": ("b", "fig zebra"),
        "b/6": ("b", f"{body} zebra zebra zebra fig"),
    }

    def bundled(spell):
        with tarfile.open(tmp_path / "posts.tar", "w") as tar:
            for name, (groups, text) in posts.items():
                content = f"Newsgroups: {groups}\nSubject: telltale\n\n{spell(text)}\n".encode()
                item = tarfile.TarInfo(f"corpus/{name}")
                item.size = len(content)
                tar.addfile(item, io.BytesIO(content))
        counted = bundle_newsgroups.count_words(bundle_newsgroups.read_posts(tmp_path / "posts.tar"))
        bundle_newsgroups.write_bundle(*counted, tmp_path / "counts.npz")
        return (tmp_path / "counts.npz").read_bytes()

    assert bundled(lambda text: text[::-1]) == bundled(str)
    corpus = read_corpus(tmp_path / "counts.npz")
    assert corpus.groups.tolist() == ["a", "a", "b"]
    assert sorted(corpus.counts.toarray().T.tolist()) == [[0, 1, 3], *[[1, 1, 1]] * 5, [2, 0, 1]]


def test_words_are_ranked_by_mutual_information():
    rng = np.random.default_rng(0)
    counts, is_witness = rng.poisson(rng.uniform(0, 1, 210), (60, 210)), np.arange(60) < 9
    information = np.array([mutual_info_score(is_witness, word > 0) for word in counts.T])
    chosen = marking_words(csr_array(counts), is_witness)
    assert information[chosen] == pytest.approx(np.sort(information)[::-1][:200], abs=1e-7)


@pytest.mark.parametrize("name", ["sci.med", "comp.graphics"])
def test_the_weighting_is_that_of_the_published_sets(name):
    published = load_or_skip(name).bags.instances
    counts = (published * (published != 0).sum(axis=0)).round()
    np.testing.assert_allclose(tf_idf(csr_array(counts)), published, rtol=1e-3)


@pytest.mark.parametrize("target", TARGETS)
def test_bags_follow_their_witnesses_and_biased_sampling_shifts_them(target):
    assert catalogue()[target].fallback == f"{target}_leaky"
    assert len(set(np.concatenate(draw_posts(target)))) == 8000
    dataset = load_dataset(f"{target}_leaky")
    witnesses = dataset.bags.sum(dataset.instance_labels)
    assert ((witnesses > 0) == dataset.labels).all() and witnesses.sum() == 63
    assert sorted(dataset.bags.sizes[dataset.labels == 1]) == sorted(dataset.bags.sizes[dataset.labels == 0])

    def share_above(bags):
        return (bags.sum(bags.instances.sum(axis=1)) > 3).mean()

    splits = [BiasedSampling().draw(dataset, np.random.default_rng(seed)) for seed in range(5)]
    assert np.mean([share_above(split.training.bags) - share_above(split.test) for split in splits]) > 0.15


def test_three_descriptions_of_the_same_bags_are_the_same_everywhere():
    leaky, control, blind = (load_dataset(f"sci.med_{kind}") for kind in ("leaky", "control", "blind"))
    for other in (control, blind):
        assert (other.bags.offsets == leaky.bags.offsets).all()
        assert (other.instance_labels == leaky.instance_labels).all()
    assert (leaky.digest()[:12], control.digest()[:12]) == ("34e5ef56477f", "e3277b682d15")
    assert np.linalg.norm(blind.bags.instances, axis=1) == pytest.approx(1, abs=1e-4)
    assert blind.bags.instances[0, :3] == pytest.approx([0.25407, 0.02655, 0.1002], abs=1e-4)


@pytest.mark.parametrize(("kind", "changes"), [("leaky", True), ("control", False), ("blind", False)])
def test_only_the_leaky_features_depend_on_the_labels_of_the_bags_posts(kind, changes, monkeypatch):
    corpus, drawn = read_corpus(), draw_posts("sci.med")
    before, groups = load_dataset(f"sci.med_{kind}").bags.instances, corpus.groups.copy()
    groups[drawn[0]] = np.roll(groups[drawn[0]], 1)
    monkeypatch.setattr(newsgroups, "read_corpus", lambda: newsgroups.Corpus(groups, corpus.counts))
    monkeypatch.setattr(newsgroups, "draw_posts", lambda target: drawn)
    assert (newsgroups._instances.__wrapped__("sci.med", kind) != before).any() == changes
