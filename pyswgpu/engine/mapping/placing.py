"""Maps a batch of reads on a device, and has it spell them as SAM."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, Ragged, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.mapping import exhaustive
from pyswgpu.engine.mapping.splitting import Splitter
from pyswgpu.engine.mapping.teams import Teams, given_keys, spans_of
from pyswgpu.engine.task import Task
from pyswgpu.formats import sam_names, sam_tags
from pyswgpu.inputs import mates
from pyswgpu.model.ambiguity import PLAINLY_SPELLED
from pyswgpu.model.mapping.inserts import Inserts, proper_on_circles
from pyswgpu.model.mapping.placed import PLACED, Mapped
from pyswgpu.model.mapping.rules import Rules
from pyswgpu.model.sequences import COMPLEMENT
from pyswgpu.plan.mapping import SPAN, SPARE_BYTES, sam_constants, too_little_memory

_SPELLED = np.frombuffer(PLAINLY_SPELLED + COMPLEMENT.translate(PLAINLY_SPELLED), np.uint8)
_OF_THE_GENOME = "words", "starts", "odd_letters", "record_names", "name_starts"
_OF_SUPPLEMENTS = "supplement_starts", "supplements", "more_runs"


@dataclass(frozen=True)
class Mapper:
    """Says how reads are mapped. They are taken in pairs if there are `inserts`. If it is
    `exhaustive`, the genome is swept for those that seeds leave unproven. SAM is spelled, and the
    further pieces of reads are sought, only if there are `tags` for it."""

    rules: Rules
    inserts: Inserts | None = None
    exhaustive: bool = False
    tags: sam_tags.Tags | None = None
    circular: bool = False

    def map(self, task: Task) -> Mapped:
        """Maps the task's queries to its targets."""
        if self.tags:
            task.device.expect("sam", "sam", sam_constants(task.device.info))
        ids, given = task.queries.ids, None
        if self.inserts:
            stems = mates.without_numbers(ids[::2], ids[1::2])[0]
            ids = ids.part(0, np.repeat(stems.lengths, 2))
        names, renamed = sam_names.legal_read_names(ids)
        if self.exhaustive:
            by_seeds = replace(self, exhaustive=False, tags=None).map(task).placed
            given = exhaustive.given_keys(task, self.rules, by_seeds)
        tags = self.tags.own(task.queries) if self.tags else Ragged.blank(len(ids))
        found = task.device.replanning(partial(self._uploads, task, names, tags, given))
        return replace(Mapped.concatenate(found), renamed=renamed)

    def _uploads(
        self, task: Task, names: Ragged, tags: Ragged, given: Ragged | None
    ) -> list[Mapped]:
        """Maps as many reads at a time as fit."""
        lengths = task.queries.lengths
        teams = Teams.of(task, self.rules, self.inserts, lengths, given is not None)
        fixed = SPAN.itemsize + PLACED.itemsize + 2 * teams.plan.most_runs + 8
        # Names that were cut short leave room between them, which is uploaded too.
        sizes = 2 * (lengths + 1) + np.diff(names.starts, append=len(names.data)) + tags.lengths
        sizes += fixed + (0 if given is None else 8 * given.lengths.clip(0))
        return [
            self._upload(teams, rows, names[rows], tags[rows], given and given[rows])
            for rows in teams.plan.uploads(sizes, 2 if self.inserts else 1)
        ]

    def _upload(
        self, teams: Teams, rows: slice, names: Ragged, tags: Ragged, given: Ragged | None
    ) -> Mapped:
        device, reads = teams.task.device, teams.task.queries[rows]
        common = np.frombuffer(self.tags.common if self.tags else b"", np.uint8)
        spans, extent, count = spans_of(reads.letters, given), reads.letters.extent, len(reads)
        spans["name"], spans["name_length"] = names.starts - names.extent.start, names.lengths
        spans["tags"], spans["tags_length"] = tags.starts - tags.extent.start, tags.lengths
        spans["tags"] += len(common)
        arrays = {
            "text": reads.letters.data[extent],
            "names": names.data[names.extent],
            "spans": spans,
            "given": given_keys(given) if given else np.arange(0),
        }
        if self.tags:
            arrays |= {"tags": np.append(common, tags.data[tags.extent]), "spelled": _SPELLED}
            arrays |= {} if reads.qualities is None else {"qualities": reads.qualities[extent]}
        sizes = {name: array.nbytes for name, array in arrays.items()}
        sizes |= {"results": PLACED.itemsize * count, "runs": 2 * teams.plan.most_runs * count}
        sizes["text"] += SPARE_BYTES
        with device.workspace({**sizes, "ends": 8 * count}) as buffers:
            for name, array in arrays.items():
                device.upload(buffers[name], array)
            own = (buffers[name] for name in ("names", "given", "results", "runs"))
            teams.run("map", buffers, *own, count)
            placed = device.download(buffers["results"], PLACED, count)
            if not self.tags:
                return Mapped(placed, [], np.arange(0), np.zeros(0, bool))
            if self.circular and self.inserts:
                circles = teams.task.targets.lengths
                proper = proper_on_circles(self.inserts, placed, reads.lengths, circles)
                placed["proper"] |= np.repeat(proper, 2)
            return self._spelled(teams, buffers, spans, placed)

    def _spelled(
        self, teams: Teams, buffers: dict[str, Buffer], spans: Array, placed: Array
    ) -> Mapped:
        """Adds their further pieces and their lines of SAM to the placed reads of an upload."""
        device, count = teams.task.device, len(placed)
        placed, pieces = Splitter(teams, self.rules, self.circular, buffers, spans).split(placed)
        if len(pieces) or self.circular:
            device.upload(buffers["results"], placed)
        arrays = pieces.for_spelling(count)
        with device.workspace({name: array.nbytes for name, array in arrays.items()}) as own:
            buffers = buffers | {name: device.upload(own[name], arrays[name]) for name in arrays}
            self._spell(teams, buffers, None, slice(0, count))
            lengths = device.download(buffers["ends"], np.int64, count)
            lines = list(self._lines(teams, buffers, lengths))
        placed = device.download(buffers["results"], PLACED, count)  # now with their edits
        return Mapped(placed, lines, lengths, np.zeros(0, bool), pieces.listed(spans["length"]))

    def _lines(self, teams: Teams, buffers: dict[str, Buffer], lengths: Array) -> Iterator[Array]:
        """Yields the text of the mapped reads, whose lines have these lengths."""
        device, longest = teams.task.device, int(lengths.max())
        if (room := device.budget.room_beside({})) < longest:
            raise too_little_memory(4 * longest + 2 * teams.plan.scratch_bytes)
        size = min(max(LIMITS.spelled_bytes, longest), int(lengths.sum()), room)
        device.upload(buffers["ends"], np.cumsum(lengths))
        with device.workspace({"lines": size}) as own:
            for rows in cut_by_cost((lengths, size)):
                self._spell(teams, buffers, own["lines"], rows)
                yield device.download(own["lines"], np.uint8, int(lengths[rows].sum()))

    def _spell(
        self, teams: Teams, buffers: dict[str, Buffer], lines: Buffer | None, rows: slice
    ) -> None:
        """Writes these reads' lines, or without a buffer for them measures them."""
        assert self.tags
        device, genome = teams.task.device, teams.genome
        constants = sam_constants(device.info)
        own = "spelled", "text", "qualities", "names", "tags", "spans", "results", "runs", "ends"
        device.run_threads(
            device.kernel("sam", "sam", constants),
            -((rows.start - rows.stop) // constants["LINES_FOR_A_THREAD"]),
            *(teams.installed[name] for name in _OF_THE_GENOME),
            *map(buffers.get, own + _OF_SUPPLEMENTS),
            lines,
            *(len(genome.index.planes), genome.records, len(genome.index.odd_letters)),
            *(teams.plan.most_runs, bool(self.inserts), len(self.tags.common)),
            *(rows.start, rows.stop),
        )
