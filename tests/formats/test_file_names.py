"""Distinct ids get distinct files, whatever else is in the run or the folder."""

import pytest

from pyswgpu.formats.file_names import FileNames

PEPTIDE = "MKVLAAGIVGLCWHDE"
SAFE = ["a", "a_2", "a_b", "__", "P12345.1", "x" * 150]
OTHERS = ["α", "β", "A", "p12345.1", "a/b", "a|b", "a@2", "..", "-.", "x" * 151, "x" * 999]  # noqa: RUF001


@pytest.fixture
def write(cpu, tmp_path):
    """Gives the id in each file of the folder, by the file's name."""

    def into(folder, *runs):
        with cpu.aligner() as aligner:
            for ids in runs:
                hits = aligner.search([(each, PEPTIDE) for each in ids], [PEPTIDE])
                hits.write(f"{tmp_path / folder}/", "a3m")
        return {
            path.name: path.read_text().split()[0][1:] for path in (tmp_path / folder).iterdir()
        }

    return into


def test_parts_of_a_job_give_the_files_of_the_whole(write):
    ids = SAFE + OTHERS
    whole = write("whole", ids)
    assert sorted(whole.values()) == sorted(ids)
    assert len({name.lower() for name in whole}) == len(ids)
    assert all(whole[f"{each}.a3m"] == each for each in SAFE)
    assert write("parts", *([each] for each in ids)) == whole
    assert write("parts", ids[::-1]) == whole


def test_a_repeated_id_takes_no_other_ids_name(write):
    found = write("out", ["a", "a", "a_2", "a@2", "a"])
    assert sorted(found.values()) == ["a", "a", "a", "a@2", "a_2"]
    assert (found["a_2.a3m"], found["a@2.a3m"]) == ("a_2", "a")


def test_many_equal_ids_are_numbered_in_turn():
    names = FileNames("a3m", [])
    taken = [names.take(names.stem_for(b"a")) for _ in range(30_000)]
    assert taken == ["a.a3m", *(f"a@{number}.a3m" for number in range(2, 30_001))]
