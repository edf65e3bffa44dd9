"""Protocols by their `kind` in a config."""

from pkgutil import resolve_name

from milrun.evaluation.protocols.kinds import KINDS
from milrun.evaluation.protocols.split import Protocol

# A stored run that does not name one of these keys had this value. Runs now name them, since the defaults differ.
EARLIER_DEFAULTS = {"split": "paper", "test_as_target": True, "allow_overlap": True, "stratified": False}

PROTOCOLS: dict[str, type[Protocol]] = {
    kind: resolve_name(f"{__package__}.{path}") for kind, (path, _) in KINDS.items()
}
