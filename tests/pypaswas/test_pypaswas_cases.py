"""Whole runs of pypaswas: pyPaSWAS's own results, and a run that it could not finish."""

import random
import shlex
import shutil
from pathlib import Path

import pytest
from pypaswas_reference import expected_hits, parsed, scorer
from support import letters_by_id, outside, related, table, write_fasta

from pyswgpu import DeviceError
from pyswgpu.backends import discovery
from pyswgpu.pypaswas.main import main

SELF_COMPARISON = shlex.split(
    "-o zout --loglevel=DEBUG --outputformat=TXT -p aligner --filetype1=fasta --filetype2=fasta "
    "-O OVERRIDE_OUTPUT -M DNA-RNA --device=0 --recompile=T --short_sequences=F"
)


@pytest.fixture
def case(device, tmp_path, monkeypatch):
    """Runs a case, and gives our output and pyPaSWAS's."""

    def run(name):
        folder = outside(f"pypaswas/cases/{name}")
        for file in folder.iterdir():
            shutil.copyfile(file, tmp_path / file.name)
        monkeypatch.chdir(tmp_path)
        backend = device.backend()
        monkeypatch.setattr(discovery, "open_backend", lambda _: backend)
        choice = ["--framework", device.info.framework, "--device_type", device.info.kind]
        assert main([*shlex.split(Path("command").read_text()), *choice]) == 0
        (ours,), (theirs,) = tmp_path.glob("out.*"), tmp_path.glob("expected.*")
        return ours.read_text(), theirs.read_text()

    return run


@pytest.mark.parametrize("name", ["dna_linear_txt", "genbank_input", "multi_hit", "config_file"])
def test_case_with_every_byte_binding(case, name):
    ours, theirs = case(name)
    assert ours == theirs


def test_case_iupac_letters(case):
    changed = []
    for ours, theirs in zip(*map(parsed, case("iupac_letters")), strict=True):
        if ours != theirs:
            assert ours.fields[:6] == theirs.fields[:6]
            changed.append(ours.key)
    assert changed == [("has_U", "has_T_t", 205), ("has_U", "has_Y_t", 205)]


def test_case_dna_affine(case):
    for ours, theirs in zip(*map(parsed, case("dna_affine")), strict=True):
        assert ours.fields == theirs.fields
        assert ours.rescored(scorer({}), -8, -2) == ours.key[2]
        assert ours == theirs or ours.fields[0] in ("ins4", "rev_del3", "two_gaps")


def test_case_protein_blosum62(case):
    for ours, theirs in zip(*map(parsed, case("protein_blosum62")), strict=True):
        for number in (1, 2, 4, 6, 7, 13, 14, 15, 16, 17):
            assert ours.fields[number - 1] == theirs.fields[number - 1]
        assert ours.rescored(scorer({"matrixname": "BLOSUM62"}), -11, -1) == ours.key[2]
        query_start, query_end, target_start, target_end = ours.place
        query, target = letters_by_id("q.faa")[ours.key[0]], letters_by_id("db.faa")[ours.key[1]]
        assert ours.query_row.replace("-", "") == query[query_start : query_end + 1]
        assert ours.target_row.replace("-", "") == target[target_start : target_end + 1]


def test_case_sam(case):
    ours, theirs = (
        [
            [*row[:4], row[5].removeprefix("0S"), *row[6:10], *row[11:16]]
            for row in table(text)
            if not row[0].startswith("@") and row[1] != "4"
        ]
        for text in case("sam")
    )
    assert ours == theirs != []


def test_case_fastq_trimmer(case):
    ours, _ = case("fastq_trimmer")
    assert ours == Path("corrected.fa").read_text()


def _compare_with_themselves(count, longest, variants, capfd):
    """Families of five, with lengths from 10 to `longest`. Every variant must write one file."""
    rng = random.Random(2)
    lengths = [10, longest, *(round(10 * (longest / 10) ** rng.random()) for _ in range(count - 2))]
    sequences = [s for at in range(0, count, 5) for s in related(rng, lengths[at : at + 5])]
    write_fasta(Path("all.fa"), sequences)
    outputs = set()
    for variant in variants:
        assert main(["all.fa", "all.fa", *SELF_COMPARISON, *variant.split()]) == 0
        log = capfd.readouterr().err
        assert f"{count} against {count} sequences, on both strands" in log
        assert "'OVERRIDE_OUTPUT', neither T nor F" in log
        outputs.add(Path("zout").read_text())
        Path("zout").unlink()
    (output,) = outputs
    hits, score = parsed(output), scorer({})
    assert all(hit.rescored(score, 0, -5) == hit.key[2] for hit in hits)

    named = [(f"s{number}", letters) for number, letters in enumerate(sequences)]
    queries = [record for record in named if len(record[1]) <= 40][:4]
    targets = [record for record in named if len(record[1]) <= 1000][:40]
    expected = expected_hits(queries, targets, {})
    assert expected and expected == [
        hit
        for hit in hits
        if hit.key[0] in dict(queries) and hit.key[1].removesuffix("_RC") in dict(targets)
    ]


def test_250_sequences_against_themselves(gpu, tmp_path, monkeypatch, capfd):
    if gpu.info.framework != "cuda":
        pytest.skip("the run on CUDA includes OpenCL")
    try:
        discovery.choose("opencl", None, "gpu")
    except DeviceError as error:
        pytest.skip(f"it needs both frameworks on the GPU: {error}")
    monkeypatch.chdir(tmp_path)
    variants = "--framework=CUDA", "--framework=CUDA --maximum_memory_usage=0.1"
    _compare_with_themselves(250, 4000, [*variants, "--framework=opencl"], capfd)


def test_40_sequences_against_themselves(cpu, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    on_cpu, share = "--framework=opencl --device_type=CPU", (2 << 20) / cpu.info.memory
    _compare_with_themselves(40, 1500, [on_cpu, f"{on_cpu} --maximum_memory_usage={share}"], capfd)
