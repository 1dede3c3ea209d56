"""Which format a file's name promises."""

from pyswgpu.base import compression
from pyswgpu.errors import OptionError

# A format that we write has our name for it. Names such as .txt and .out promise nothing.
_EXTENSIONS = {
    **{name: name for name in ("tsv", "sam", "paf", "vcf", "bed", "pairwise", "a3m", "pssm")},
    "blast6": "blast6 m8 b6",
    "gff3": "gff3 gff",
    "stockholm": "stockholm sto stk sth",
    "FASTA": "fasta fa fas fna ffn frn fsa fst mfa faa",
    "FASTQ": "fastq fq",
    "BAM": "bam",
    "CRAM": "cram",
    "another format of sequences": "gb gbk gbff genbank embl pir 2bit gfa pswdb",
    "another format of alignments": "a2m afa aln clustal clw msf phy phylip nex nexus maf xmfa "
    "psl axt chain delta gaf daa hhr",
    "another format of profiles": "hmm hhm smp chk",
    "another format of features": "gtf gff2 bedpe bedgraph bigbed bb wig bigwig bw",
    "another format of variants": "gvcf bcf",
    "a format of trees": "nwk newick",
    "another format of tables": "csv xls xlsx ods parquet feather arrow sqlite rds",
    "a format of structured data": "xml json jsonl ndjson yaml yml asn h5 hdf5 npy npz pkl pickle",
    "a format of documents": "html htm pdf doc docx rtf",
    "a format of pictures": "png svg jpg jpeg gif tif tiff",
    "another kind of archive": "zip tar tgz 7z rar lz4 lzma",
}
_FORMATS = {extension: name for name, own in _EXTENSIONS.items() for extension in own.split()}


def promised(path: str) -> str | None:
    """The well-known format that the extension stands for, before any that compresses."""
    _, dot, extension = compression.split_name(path.lower())[0].rpartition(".")
    return _FORMATS.get(extension) if dot else None


def require(path: str, written: tuple[str, ...], remedy: str) -> str | None:
    """What the name promises. It is refused if that is none of the `written` formats."""
    name = promised(path)
    if name and name not in written:
        raise OptionError(f"{path}: the name stands for {name}, which is not written; {remedy}")
    return name
