"""Records from Python objects."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pyswgpu.errors import InputError
from pyswgpu.inputs.records.packing import Record, quality_text

_BASES_NOT_QUALITIES = r"(?i)(?=.*[TU])[ACGTURYKMSWBDHVN]{8,}"  # a T would be a quality of 51


def collection(source: str, given: Any) -> Iterable[object]:
    """Returns the items of a source. A single record or Seq, which would iterate over its letters,
    is a collection of one."""
    if hasattr(type(given), "reverse_complement") or _is_read(given):
        return [given]
    if hasattr(type(given), "fetch") and hasattr(type(given), "get_reference_length"):
        if not isinstance(given, Iterable):  # pysam's FastaFile
            return ((name, given.fetch(name)) for name in given.references)
    elif isinstance(given, bytes | bytearray) or not isinstance(given, Iterable):
        raise InputError(
            f"{source} must be a path, an open file, a mapping or an iterable of sequences, "
            f"not {type(given).__name__}; put a single sequence in a list"
        )
    return given


def records(source: str, items: Iterable[object]) -> Iterator[Record]:
    """Yields a record for each item. An item with no id of its own is named by its index."""
    for index, item in enumerate(entries(source, items)):
        yield record(f"{source}, record {index + 1}", item, str(index))


def entries(source: str, collection: Any) -> Iterable[object]:
    """Returns a collection's items, with their keys as ids if it is a mapping. A pandas Series acts
    as one, though it iterates over its values. A DataFrame would iterate over the names of its
    columns."""
    kind = type(collection)  # since pandas makes attributes of an object's labels
    if hasattr(kind, "columns"):
        raise InputError(
            f"{source}: a {kind.__name__} does not say which columns hold the ids and the "
            'sequences; give those, as in zip(table["name"], table["sequence"])'
        )
    items: Iterable[object] = collection.items() if hasattr(kind, "items") else collection
    return items


def _is_seq_record(item: object) -> bool:
    """Says whether it is a SeqRecord, and not a table's row with a field named seq."""
    return hasattr(item, "seq") and hasattr(item, "letter_annotations")


def _is_read(item: object) -> bool:
    """Whether it is one of pysam's records, from FASTA or FASTQ, or from SAM or BAM."""
    return hasattr(type(item), "get_quality_array") or hasattr(type(item), "get_forward_sequence")


def record(where: str, item: Any, default_id: str) -> Record:
    if _is_read(item):
        return _from_read(where, item, default_id)
    if type(item) is tuple and len(item) in (3, 4):  # as mappy gives them, unlike a table's rows
        if isinstance(item[2], str) and re.fullmatch(_BASES_NOT_QUALITIES, item[2]):
            raise InputError(f"{where}: has two sequences; give each as (id, sequence)")
        return _from_fields(where, *item)
    if isinstance(item, tuple | list) and len(item) == 2:
        name = item[0].decode(errors="surrogateescape") if isinstance(item[0], bytes) else item[0]
        if _is_read(item[1]):
            title, *rest = _from_read(where, item[1], default_id)
            return _checked_id(where, name) + title[title.index("\t") :], *rest
        if _is_seq_record(item[1]):
            return _from_seq_record(where, item[1], _checked_id(where, name))
        return _checked_id(where, name), _letters(where, item[1])
    if not _is_seq_record(item):
        return default_id, _letters(where, item)
    name = default_id if item.id in (None, "", "<unknown id>") else _checked_id(where, item.id)
    return _from_seq_record(where, item, name)


def _from_seq_record(where: str, item: Any, name: str) -> Record:
    words = [] if item.description == "<unknown description>" else str(item.description).split()
    title = name + "\t" + " ".join(words[1:] if words[:1] in ([name], [item.id]) else words)
    phred = item.letter_annotations.get("phred_quality")
    if phred is None:
        return title, _letters(where, item.seq)
    return title, _letters(where, item.seq), quality_text(phred)


def _from_read(where: str, item: Any, default_id: str) -> Record:
    if not hasattr(item, "get_forward_sequence"):
        return _from_fields(
            where, item.name or default_id, item.sequence, item.quality, item.comment
        )
    if item.query_sequence is None:
        raise InputError(
            f"{where}: {item.query_name} has no sequence, as a secondary alignment may"
        )
    # As it was sequenced, and not as it lies on the reference.
    qualities = None if item.query_qualities is None else quality_text(item.get_forward_qualities())
    return _from_fields(
        where, item.query_name or default_id, item.get_forward_sequence(), qualities
    )


def _from_fields(
    where: str, name: object, sequence: object, qualities: object, comment: object = None
) -> Record:
    title = _checked_id(where, name) + "\t" + " ".join(str(comment or "").split())
    letters = _letters(where, sequence)
    if qualities is None:
        return title, letters
    if not isinstance(qualities, str) or len(qualities) != len(letters):
        raise InputError(
            f"{where}: in (id, sequence, qualities), the last must be None or a string as long as "
            "the sequence"
        )
    return title, letters, qualities


def _checked_id(where: str, name: object) -> str:
    if any(character < " " for character in str(name)):
        raise InputError(f"{where}: the id {name!r} holds a tab, line break or control character")
    return str(name)


def _letters(where: str, sequence: Any) -> str:
    if isinstance(sequence, str):
        return sequence
    if isinstance(sequence, bytes | bytearray):
        return sequence.decode("latin-1")
    if hasattr(sequence, "reverse_complement") and hasattr(sequence, "defined"):  # Biopython's Seq
        if not sequence.defined:
            raise InputError(f"{where}: the sequence's letters are undefined")
        return str(sequence)
    raise InputError(
        f"{where}: expected str, bytes, Seq, SeqRecord or (id, sequence), "
        f"not {type(sequence).__name__}"
    )
