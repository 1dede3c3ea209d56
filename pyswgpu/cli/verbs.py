"""The verbs of the command line. Each has a module of its name in this folder."""

VERBS = {
    "align": "every query against every target; this verb may be left out",
    "homologs": "in place of BLAST: corrected E-values, translation, profiles",
    "map": "reads or contigs to a genome; SAM, BAM, PAF or VCF",
    "cluster": "in place of cd-hit: clusters that keep their threshold",
    "find": "every site of primers, guides or barcodes; in-silico PCR",
    "trim": "remove adapters and low-quality ends from reads",
    "prepare": "store targets as a database that opens at once",
    "devices": "what can run, why the rest cannot, and the remedy",
}


def overview() -> str:
    """Returns the list with which `pyswgpu --help` opens."""
    lines = (f"  {verb:<10} {about}\n" for verb, about in VERBS.items())
    return "verbs (`pyswgpu VERB --help` has the options of each):\n" + "".join(lines)
