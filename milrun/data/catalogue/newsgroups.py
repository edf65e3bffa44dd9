"""Bags of posts built from the bundled word counts of the 20 Newsgroups corpus (Lang 1995).

A target group has one set of bags, described in three ways that differ in what the features know of the labels.
"""

from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.special import entr
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from milrun.core.bags import Array, Bags
from milrun.core.dataset import Dataset
from milrun.core.labels import NEGATIVE, POSITIVE
from milrun.files import SHIPPED

_FEATURES = 200
_WITNESS_SHARE = 0.03
# Both classes have the same bag sizes, so size says nothing of the label.
_SIZES = np.tile(np.linspace(20, 60, 50).round().astype(np.int64), 2)
_LABELS = np.repeat([POSITIVE, NEGATIVE], 50)


class Corpus(NamedTuple):
    """Each post's group, and a table of posts by words."""

    groups: Array
    counts: csr_array


@cache
def read_corpus(path: Path = SHIPPED / "datasets" / "bundled" / "newsgroups.npz") -> Corpus:
    """Read what scripts/bundle_newsgroups.py stores: for each word, the step from each of its posts to the next."""
    with np.load(path) as stored:
        posts = np.cumsum(stored["steps_high"].astype(np.uint16) * 256 + stored["steps_low"], dtype=np.uint16)
        starts = np.r_[0, np.cumsum(stored["posts_per_word"], dtype=np.int64)]
        groups, counts = stored["groups"], stored["counts"].astype(np.float64)
    return Corpus(groups, csc_array((counts, posts, starts), shape=(len(groups), len(starts) - 1)).tocsr())


def draw_posts(target: str) -> tuple[Array, Array]:
    """The posts that fill the target's bags, in order, and those of a second such set. No post is drawn twice."""
    # Unlike a Generator's, a RandomState's numbers are the same in every version of numpy.
    rng = np.random.RandomState(crc32(target.encode()))
    witnesses = np.where(_LABELS == POSITIVE, np.maximum(1, (_WITNESS_SHARE * _SIZES).round()), 0)
    in_one_set = np.concatenate([rng.permutation(size) < count for size, count in zip(_SIZES, witnesses, strict=True)])
    is_witness, in_target = np.tile(in_one_set, 2), read_corpus().groups == target
    posts = np.empty(len(is_witness), dtype=np.int64)
    for slots, pool in ((is_witness, in_target), (~is_witness, ~in_target)):
        posts[slots] = rng.choice(np.flatnonzero(pool), slots.sum(), replace=False)
    return posts[: len(in_one_set)], posts[len(in_one_set) :]


def marking_words(counts: csr_array, is_witness: Array) -> Array:
    """The 200 words whose presence in a post has the most information about its being a witness, best first."""

    def entropy(witnesses: Array, others: Array) -> Array:  # times the number of posts
        return np.asarray(entr(witnesses) + entr(others) - entr(witnesses + others))

    witnesses, others = ((counts[rows] > 0).sum(axis=0) for rows in (is_witness, ~is_witness))
    conditional = entropy(witnesses, others) + entropy(is_witness.sum() - witnesses, (~is_witness).sum() - others)
    return np.argsort(conditional.round(6), kind="stable")[:_FEATURES]


def tf_idf(counts: csr_array) -> Array:
    """A word's count in a post over the number of posts that have it: the published sets' weighting."""
    return np.asarray(counts.toarray() / np.maximum((counts > 0).sum(axis=0), 1))


def latent_components(counts: csr_array) -> Array:
    """Latent semantic analysis: each post's TF-IDF vector on the 200 leading singular vectors, at unit length."""
    weighted = TfidfTransformer(sublinear_tf=True).fit_transform(counts[:, (counts > 0).sum(axis=0) > 2])
    with threadpool_limits(1):  # the last bits would vary with the number of threads
        vectors, singular_values, _ = randomized_svd(weighted, _FEATURES, n_iter=2, random_state=0)
    # They vary with the processor too. Rounding nearly always hides that from the dataset's hash.
    return np.asarray(normalize(vectors * singular_values).round(5) + 0.0)  # adding 0 turns -0 into 0


def rebuilt_bags(target: str, features: str) -> Dataset:
    """100 bags of 20 to 60 posts. Half are positive: about 3% of their posts, the witnesses, are from `target`.

    The features "leaky" are the words that best mark these bags' own witnesses, as in the published sets. "control" has
    those that best mark the witnesses of other bags, which share no post with these. "blind" uses no label at all.
    """
    corpus, (posts, _) = read_corpus(), draw_posts(target)
    instance_labels = np.where(corpus.groups[posts] == target, POSITIVE, NEGATIVE)
    bags = Bags.from_sizes(_instances(target, features).copy(), _SIZES)
    return Dataset(bags, _LABELS.copy(), [str(n + 1) for n in range(len(bags))], instance_labels=instance_labels)


@lru_cache(maxsize=20)
def _instances(target: str, features: str) -> Array:
    corpus, (posts, other_posts) = read_corpus(), draw_posts(target)
    if features == "blind":
        return latent_components(corpus.counts[posts])
    labelled_posts = {"leaky": posts, "control": other_posts}[features]
    words = marking_words(corpus.counts[labelled_posts], corpus.groups[labelled_posts] == target)
    return tf_idf(corpus.counts[posts][:, words])
