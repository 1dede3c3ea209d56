"""Records from Python objects."""

from collections.abc import Iterable, Iterator
from typing import Any

from pyswgpu.errors import InputError
from pyswgpu.inputs.packing import Record


def records(source: str, items: Iterable[object]) -> Iterator[Record]:
    """An item with no id of its own is named by its index."""
    for index, item in enumerate(entries(source, items)):
        yield record(f"{source}, record {index + 1}", item, str(index))


def entries(source: str, collection: Any) -> Iterable[object]:
    """Its items, with their keys as ids if it is a mapping. A pandas Series acts as one, though it
    iterates over its values. A DataFrame would iterate over the names of its columns."""
    kind = type(collection)  # since pandas makes attributes of an object's labels
    if hasattr(kind, "columns"):
        raise InputError(
            f"{source}: a {kind.__name__} does not say which columns hold the ids and the "
            'sequences; give those, as in zip(table["name"], table["sequence"])'
        )
    items: Iterable[object] = collection.items() if hasattr(kind, "items") else collection
    return items


def _is_seq_record(item: object) -> bool:
    """A table's row may have a field named seq too."""
    return hasattr(item, "seq") and hasattr(item, "letter_annotations")


def record(where: str, item: Any, default_id: str) -> Record:
    if isinstance(item, tuple | list) and len(item) == 2:
        name = item[0].decode(errors="surrogateescape") if isinstance(item[0], bytes) else item[0]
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
    return title, _letters(where, item.seq), "".join(chr(min(q, 93) + 33) for q in phred)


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
