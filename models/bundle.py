"""A model bundle: a ZIP archive of a JSON manifest and plain arrays. Loading one never runs code."""

import hashlib
import zipfile
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from features.columns.kdd import LONG_WINDOW
from models.atomic import replacing
from models.errors import ModelError
from models.labels import Label
from models.rules import Rule
from models.stages.anrad import Anrad
from models.stages.bayes import BayesClassifier
from models.stages.checks import require
from models.stages.classifier import Forest
from models.stages.hierarchy import Hierarchy
from models.stages.layered import Layered

DEFAULT_BUNDLE = Path(__file__).with_name("default.bundle")
FORMAT = 1
MOST_BYTES = 2 << 30
_MANIFEST = "manifest.json"

AnyClassifier = Forest | Layered | Hierarchy | BayesClassifier


class Bundle(Struct, frozen=True, eq=False, dict=True, kw_only=True):
    format: int = FORMAT
    name: str
    # Where the training rows came from, with their credit.
    sources: tuple[str, ...] = ()
    # Measured figures, by name.
    quality: dict[str, float | str] = {}
    # None when the rows came from a public table rather than from our extractor.
    extractor_version: int | str | None = None
    # The length of the KDD long window that the training rows had.
    long_window: Annotated[int, Meta(ge=1, le=65_535)] | None = None
    anomaly_label: Label
    classifier: AnyClassifier | None = None
    anrad: Anrad | None = None
    # Only the sensor applies these, since some depend on what is already known of a host.
    rules: tuple[Rule, ...] = ()
    # The forest was taught a type only where one of its prerequisites holds, so elsewhere it is guessing.
    prerequisites: tuple[Rule, ...] = ()

    def __post_init__(self) -> None:
        require(self.classifier or self.anrad, "it has no stage")

    @property
    def labels(self) -> tuple[Label, ...]:
        return self.classifier.labels if self.classifier else ()

    @property
    def columns(self) -> tuple[str, ...]:
        stages = [stage for stage in (self.classifier, self.anrad) if stage]
        return tuple(dict.fromkeys(wanted.column for stage in stages for wanted in stage.inputs))

    @cached_property
    def version(self) -> str:
        """A short digest of the content."""
        return _digest(_members(self))


class _Header(Struct):
    format: int


class _StoredArray(Struct):
    member: str
    dtype: Literal["<f4", "<u4", "<i8"]
    shape: tuple[Annotated[int, Meta(ge=0)], ...]


def _digest(members: dict[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name in sorted(members):
        digest.update(members[name])
    return digest.hexdigest()[:12]


def _members(bundle: Bundle) -> dict[str, bytes]:
    arrays: dict[str, bytes] = {}

    def store(value: Any) -> object:
        if isinstance(value, np.generic):
            return value.item()
        member = f"arrays/{len(arrays)}"
        stored = value.astype(value.dtype.newbyteorder("<"), copy=False)
        arrays[member] = stored.tobytes()
        return _StoredArray(member, stored.dtype.str, stored.shape)

    manifest = msgspec.json.encode(bundle, enc_hook=store, order="deterministic")
    return {_MANIFEST: msgspec.json.format(manifest, indent=1), **arrays}


def save_bundle(bundle: Bundle, path: Path) -> None:
    """Write all of it or nothing. The same content gives the same bytes."""
    try:
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, content in _members(bundle).items():
                # Stored, not deflated: inflating would be most of the time that loading takes.
                entry = zipfile.ZipInfo(name)
                entry.create_system, entry.external_attr = 3, 0o644 << 16
                archive.writestr(entry, content)
    except OSError as error:
        raise ModelError(f"cannot write {path}: {error.strerror}") from error


def _unpack(archive: zipfile.ZipFile) -> Bundle:
    entries = archive.infolist()
    require(all(entry.compress_type == zipfile.ZIP_STORED for entry in entries), "it has been repacked")
    require(sum(entry.file_size for entry in entries) <= MOST_BYTES, "it holds more than 2 GiB")
    members = {entry.filename: archive.read(entry) for entry in entries}
    unread = dict(members)

    def read(member: str) -> bytes:
        require(member in unread, f"{member} is missing")
        return unread.pop(member)

    def fetch(_type: type, reference: object) -> np.ndarray:
        stored = msgspec.convert(reference, _StoredArray)
        array = np.frombuffer(read(stored.member), stored.dtype).reshape(stored.shape)
        return array.astype(array.dtype.newbyteorder("="))

    manifest = read(_MANIFEST)
    version = msgspec.json.decode(manifest, type=_Header).format
    if version > FORMAT:
        raise ModelError(
            f"{archive.filename} has format {version} and this release reads up to {FORMAT}; upgrade it"
        )
    bundle = msgspec.json.decode(manifest, type=Bundle, dec_hook=fetch)
    # From the stored bytes, so that a file keeps its version when a later release adds a field.
    vars(bundle)["version"] = _digest(members)
    return bundle


def load_bundle(path: Path) -> Bundle:
    try:
        with zipfile.ZipFile(path) as archive:
            return _unpack(archive)
    except OSError as error:
        raise ModelError(f"cannot read the bundle {path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, msgspec.DecodeError, ValueError, EOFError, RuntimeError) as error:
        raise ModelError(f"{path} is damaged, or is not a model bundle: {error}") from error


def with_baseline(bundle: Bundle, other: Bundle) -> Bundle:
    """`bundle`, with the ANRAD stage of `other` in place of its own."""
    if other.anrad is None:
        raise ModelError(f"'{other.name}' has no ANRAD stage, so it cannot serve as a baseline")
    reads_window = {column.name for column in LONG_WINDOW} & {wanted.column for wanted in other.anrad.inputs}
    window = other.long_window if reads_window else None
    if window and bundle.long_window and window != bundle.long_window:
        raise ModelError(
            f"the baseline was learned with a long window of {window} flows and the model with "
            f"{bundle.long_window}; learn the baseline again with this model"
        )
    return msgspec.structs.replace(
        bundle,
        anrad=other.anrad,
        long_window=bundle.long_window or window,
        sources=tuple(dict.fromkeys(bundle.sources + other.sources)),
    )
