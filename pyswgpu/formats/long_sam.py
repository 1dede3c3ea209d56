"""Spells the pieces of long reads as lines of SAM."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group, cut_by_cost, starts_of, translate
from pyswgpu.base.limits import LIMITS
from pyswgpu.formats import joining, sam, sam_pieces, text
from pyswgpu.formats.sam_tags import Tags
from pyswgpu.model.ambiguity import PLAINLY_SPELLED
from pyswgpu.model.mapping.pieces import PieceTable
from pyswgpu.model.sequences import COMPLEMENT, Sequences

_OTHER_STRAND = COMPLEMENT.translate(PLAINLY_SPELLED)


def lines(
    reads: Sequences,
    names: Ragged,
    pieces: PieceTable,
    record_names: Ragged,
    texts: tuple[Ragged, Ragged],
    tags: Tags,
    clips_hard: bool,
) -> tuple[list[Array], Array]:
    """Returns the text in some parts, and the bytes of each read's lines. `texts` are each piece's
    CIGAR without its clips, and its MD. If it `clips_hard`, a supplementary record has only its own
    letters."""
    hits = pieces.hits
    counts = np.bincount(hits.query, minlength=len(reads))
    query = np.repeat(np.arange(len(reads)), counts.clip(1))
    is_mapped = counts[query] > 0

    def by_line(values: Array) -> Array:
        spread = np.zeros(len(query), values.dtype)
        spread[is_mapped] = values
        return spread

    def spelled(field: text.Field, unmapped: bytes) -> Ragged:
        own = joining.split(b"".join([unmapped, b"\n", *joining.lines([field, b"\n"], len(hits))]))
        return own[np.cumsum(is_mapped) * is_mapped]

    is_hard = ~begins_group(hits.query) & (
        clips_hard | (counts > sam_pieces.MOST_SOFT_CLIPPED)[hits.query]
    )
    ends = hits.traced.query_start, reads.lengths[hits.query] - hits.traced.query_end
    before, between, after = _fields(pieces, record_names, ends, is_hard, counts[hits.query] > 1)
    start, left_out = (by_line(end * is_hard) for end in ends)
    letters = reads.letters[query].part(start, reads.lengths[query] - left_out)
    cigars, differences = (
        Ragged(each.data, by_line(each.starts), by_line(each.lengths)) for each in texts
    )
    heads = [
        names[query],
        spelled(before, b"\t4\t*\t0\t0\t*"),
        cigars,
        spelled(between, b"\t*\t0\t0\t"),
    ]
    tails = [_words(is_mapped, [b"", b"\tMD:Z:"]), differences, spelled(after, b"\tZP:Z:unproven")]
    tails += [_words(0 * query, [tags.common]), tags.own(reads)[query], _words(0 * query, [b"\n"])]
    head, tail, reverse, parts = (
        _side_by_side(heads),
        _side_by_side(tails),
        by_line(hits.reverse),
        [],
    )
    for rows in cut_by_cost(
        (2 * letters.lengths + head.lengths + tail.lengths, LIMITS.spelled_bytes)
    ):
        parts.append(
            _side_by_side(
                [
                    head[rows],
                    *_letters_and_qualities(reads, letters[rows], reverse[rows]),
                    tail[rows],
                ]
            )
        )
    lengths = np.concatenate([np.arange(0), *(part.lengths for part in parts)])
    return [part.data for part in parts], np.add.reduceat(lengths, starts_of(counts.clip(1)))


def _fields(
    pieces: PieceTable,
    record_names: Ragged,
    ends: tuple[Array, Array],
    is_hard: Array,
    is_split: Array,
) -> tuple[text.Field, text.Field, text.Field]:
    """Returns what comes before each piece's CIGAR, between that and its letters, and after its MD.
    It leaves out so many letters at both `ends` of its read."""
    hits, edits = pieces.hits, pieces.hits.traced.edits
    clips, clip = np.where(hits.reverse, ends[::-1], ends), text.choose(is_hard, [b"S", b"H"])
    targets = record_names[hits.target]
    assert hits.quality is not None
    columns = targets[is_split], clips[:, is_split], hits.quality[is_split], edits[is_split]
    links = sam_pieces.links(hits, is_split, sam_pieces.described(hits[is_split], *columns))
    flags = sam.REVERSE * hits.reverse + sam.SUPPLEMENTARY * ~begins_group(hits.query)
    before = (
        *(b"\t", text.integers(flags), b"\t", targets),
        *(b"\t", text.integers(hits.traced.target_start + 1)),
        *(b"\t", text.integers(hits.quality), b"\t", sam_pieces.operation(clips[0], clip)),
    )
    after = (
        *(b"\tNM:i:", text.integers(edits), b"\tAS:i:", text.integers(hits.score)),
        *(b"\tXS:i:", text.integers(pieces.rival), text.Where(is_split, (b"\tSA:Z:", links))),
        text.choose(pieces.optimal, [b"\tZP:Z:regional", b"\tZP:Z:optimal"]),
    )
    return before, (sam_pieces.operation(clips[1], clip), b"\t*\t0\t0\t"), after


def _letters_and_qualities(reads: Sequences, letters: Ragged, reverse: Array) -> list[Ragged]:
    """Returns SEQ, a tab and QUAL. Each strand has items of its own, so that the forward ones need
    no copy."""
    forward, turned = _by_strand(letters, reverse)
    if reads.repertoire.translate(PLAINLY_SPELLED) != reads.repertoire:
        forward = Ragged.packed(translate(forward.flat(), PLAINLY_SPELLED), forward.lengths)
    items = [forward, replace(turned, data=translate(turned.data, _OTHER_STRAND))]
    is_empty = letters.lengths == 0
    if reads.qualities is None:
        return [*items, _words(is_empty, [b"\t*", b"*\t*"])]
    qualities = _by_strand(replace(letters, data=reads.qualities), reverse)
    return [*items, _words(is_empty, [b"\t", b"*\t*"]), *qualities]


def _by_strand(items: Ragged, reverse: Array) -> tuple[Ragged, Ragged]:
    """Returns the forward items, and the others turned round. Each is empty in the other's
    lines."""
    others = items.part(0, items.lengths * reverse).compacted()
    mirror = np.ascontiguousarray(others.data[::-1])
    return items.part(0, items.lengths * ~reverse), Ragged(
        mirror, len(mirror) - others.starts - others.lengths, others.lengths
    )


def _words(index: Array, words: list[bytes]) -> Ragged:
    lengths = np.array([len(word) for word in words])
    return Ragged.packed(np.frombuffer(b"".join(words), np.uint8), lengths)[index.astype(np.int64)]


def _side_by_side(items: list[Ragged]) -> Ragged:
    lengths = np.array([item.lengths for item in items], np.int64).sum(axis=0)
    whole, places = np.empty(lengths.sum(), np.uint8), starts_of(lengths)
    for item in items:
        item.copy_into(whole, places)
        places += item.lengths
    return Ragged.packed(whole, lengths)
