"""The usual names of the columns that are not features, such as ids, labels, sites and splits.

The sets hold whole names without case or punctuation. Those that end in `_WORDS` hold single words of a name.
"""

import re
from collections.abc import Iterable
from functools import cache

from milrun.core.dataset import TEST, TRAIN, UNUSED, VALIDATION
from milrun.data.formats.source import Expected


def plain(name: str) -> str:
    """A column's name without its case, spaces and punctuation.

    >>> plain(" Bag_ID")
    'bagid'
    """
    return re.sub(r"[\W_]", "", name.casefold())


def words(name: str) -> list[str]:
    """The words of a column's name, in lower case.

    >>> words("scanID_2"), words("Amino acid")
    (['scan', 'id', '2'], ['amino', 'acid'])
    """
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _id_names(*things: str) -> frozenset[str]:
    """Names for a column of the ids of such things."""
    endings = ("", "s", "id", "ids", "name", "no", "number", "index", "idx")
    return frozenset([thing + ending for thing in things for ending in endings] + ["id" + thing for thing in things])


BAGS = _id_names("bag", "milbag")
BAG_THINGS = _id_names("molecule", "slide", "patient", "subject", "image", "document", "group")
BAG_LABELS = frozenset(["baglabel", "baglabels", "bagclass"])
LABELS = frozenset(["label", "labels", "class", "classlabel", "target"])
MAYBE_LABELS = frozenset(["y", "outcome", "diagnosis", "response"])  # features too go by these names
INSTANCE_LABELS = frozenset(
    thing + ending for thing in ("instance", "inst", "patch", "tile") for ending in ("label", "labels", "class")
)

# Plurals and bare nouns are left out where they could be counts or measurements.
IDENTIFIERS = frozenset(
    [name for name in BAGS | _id_names("instance", "inst", "conformation") if not name.endswith("s")]
    + [name for name in BAG_THINGS | _id_names("row", "patch", "tile", "sample") if name.endswith(("id", "name"))]
    + ["id", "index", "idx", "level0", "indexlevel0", "rownames", "rownumber"]
)
ROW_NUMBERS = frozenset(["", "x", "n", "no", "nr", "num", "number", "row", "line", "obs", "sno", "column1"])


def _singular_id_names(*things: str) -> frozenset[str]:
    """Names for the id of one such thing. Plurals are left out, as they may be counts."""
    endings = ("", "id", "uid", "uuid", "name", "no", "nr", "num", "number", "index", "idx", "code", "barcode", "key")
    return frozenset([thing + ending for thing in things for ending in endings] + ["id" + thing for thing in things])


INDIVIDUAL_WORDS = (
    *("patient", "subject", "subj", "donor", "case", "participant", "person", "individual", "volunteer", "proband"),
    *("animal", "mouse", "rat"),
)
INDIVIDUALS = _singular_id_names(*INDIVIDUAL_WORDS) | {"pid", "ptid", "patid", "mrn", "usubjid"}
INDIVIDUALS |= {"casesubmitterid", "casessubmitterid", "casescaseid", "bcrpatientbarcode"}  # the GDC's
SAMPLES = _singular_id_names("sample", "specimen", "biopsy", "scan", "wsi", "recording")
GROUP = _id_names("group")  # as often an arm of a study as a patient
HOLDERS = INDIVIDUALS | GROUP | _id_names("patient", "subject")  # what may have several bags
FILES = BAGS | _id_names("file", "slide", "wsi", "image") | {"path", "filepath", "slidepath", "wsipath", "imagepath"}
_SITE_WORDS = frozenset(
    ["site", "centre", "center", "hospital", "clinic", "institution", "batch", "plate", "scanner", "cage", "litter"]
)
# With one of these, a name is that of a place in the body or of a measurement.
_NOT_OF_A_SITE = {
    *("tumor", "tumour", "primary", "biopsy", "anatomic", "anatomical", "metastatic", "disease", "body", "resection"),
    *("x", "y", "z", "size", "count", "days", "stay", "death", "admission", "admitted", "in"),
}
MAYBE_CLASSES = _singular_id_names("lab", "cohort")  # which may name sites, or be the labels again
SITES = _singular_id_names(*_SITE_WORDS, "tss", "run", "operator", "instrument", "machine", "flowcell", "country")
SITES |= MAYBE_CLASSES
ANY_ID = FILES | BAG_THINGS | SAMPLES | INDIVIDUALS
ANY_LABEL = BAG_LABELS | LABELS | MAYBE_LABELS

ID_WORDS = frozenset(["id", "uid", "uuid", "guid", "identifier", "barcode", "accession"])
MEASURE_WORDS = frozenset(
    ["wavelength", "wavenumber", "nm", "mz", "frequency", "hz", "mass", "depth", "dose", "age", "year", "day", "time"]
)
CATEGORY_WORDS = frozenset(["date", "stage", "grade", "type", "stain", "diagnosis", "treatment"])

# The parts of a split, as the values of a column or as the names of columns.
PARTS = {
    **dict.fromkeys(["train", "training", "trn", "trainset", "trainingset"], TRAIN),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev", "tuning", "valset", "validationset"], VALIDATION),
    **dict.fromkeys(["test", "testing", "tst", "testset", "holdout", "heldout"], TEST),
    **dict.fromkeys(["unused", "exclude", "excluded"], UNUSED),
}
PART_FLAGS = {"istrain": TRAIN, "istraining": TRAIN, "istest": TEST, "isval": VALIDATION, "isvalidation": VALIDATION}
_SPLITS = re.compile(r"(k|cv|test|val|data|outer|traintest)?(fold|split)s?(id|no|number|index|idx)?\d*|partition")


def is_site_name(name: str) -> bool:
    """Whether this is a usual name for a column of hospitals, batches or the like.

    >>> is_site_name("Site ID"), is_site_name("tissue_source_site"), is_site_name("tumor_site")
    (True, True, False)
    """
    name_words = set(words(name))
    return plain(name) in SITES or bool(name_words & _SITE_WORDS and not name_words & _NOT_OF_A_SITE)


def is_split_name(name: str) -> bool:
    """Whether this is a usual name for a column of folds or of parts.

    >>> is_split_name("CV fold"), is_split_name("split_3"), is_split_name("fold_change")
    (True, True, False)
    """
    return plain(name) in PART_FLAGS or _SPLITS.fullmatch(plain(name)) is not None


def bag_table(given: Iterable[str]) -> Expected:
    """What marks the header of a table of bags: the usual names of its bag and label columns, and the given ones."""
    usual = BAGS | BAG_THINGS | BAG_LABELS | LABELS | {"id"} | _named(given)
    return Expected(lambda cell: plain(cell) in usual)


def expected_of_label_table(given: Iterable[str]) -> Expected:
    """What marks the header of a label table: the usual names, and the `given` ones."""
    also_labels = {"case", "patient", "target", "donor", "mouse", "rat", "person", "animal"}
    usual = {*ANY_ID, *BAG_LABELS, *LABELS, "id", "name"} - also_labels | _named(given)
    return Expected(cache(lambda cell: plain(cell) in usual), mostly_numbers=False)


def _named(given: Iterable[str]) -> set[str]:
    return {plain(name) for name in given if not name.isdecimal()} - {"", "none"}
