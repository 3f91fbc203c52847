"""Every method in a few words. It imports nothing heavy, so `fewer methods` answers at once."""

from typing import NamedTuple


class Method(NamedTuple):
    #: What ``search=`` takes or, among the models, how to ask for it.
    name: str
    what: str
    when: str
    #: The parts that were not checked against the method's own paper.
    reconstructed: str


_TEXTBOOK = "Nothing: the textbook form."
_ALL_FORMULAS = "Every formula; only the outline is the paper's."

CATALOGUE = {
    "The default": [
        Method(
            "auto",
            "Plans a search from the table's shape and the estimator.",
            "You want a good subset and have no method in mind.",
            "Nothing: it is this library's own.",
        ),
    ],
    "Step by step, and baselines": [
        Method(
            "sfs",
            "Adds the best column until the score stops rising.",
            "A few columns are enough, and each helps by itself.",
            _TEXTBOOK,
        ),
        Method(
            "sbs",
            "Drops the least needed column until the score falls.",
            "Most columns matter, or they help only together.",
            _TEXTBOOK,
        ),
        Method(
            "sffs",
            "Adds columns, and takes back those that later prove poor (Pudil et al. 1994).",
            "You want a strong subset of every size up to max_features.",
            "The record kept for each size.",
        ),
        Method(
            "sbfs",
            "Drops columns, and restores those that later prove needed (Pudil et al. 1994).",
            "As sffs, when columns help only together.",
            "The record kept for each size.",
        ),
        Method(
            "random",
            "Scores random subsets, of every size alike.",
            "You want to know whether a search beats luck.",
            _TEXTBOOK,
        ),
        Method(
            "exhaustive",
            "Scores every subset within the limits, and refuses more than 262,144.",
            "There are up to 18 columns, or max_features is very small.",
            _TEXTBOOK,
        ),
    ],
    "Forests": [
        Method(
            "fslsfoa",
            "Trees gain important columns and shed the others, at a price for size (Ma et al. 2019).",
            "You want a small subset from a few hundred evaluations.",
            "The importance, step-count and fitness formulas.",
        ),
        Method(
            "fsfoa",
            "Trees seed one bit away, and cut trees return far off (Ghaemi and Feizi-Derakhshi 2016).",
            "You want a thorough local search, and size hardly matters.",
            "The length of the far leap.",
        ),
        Method(
            "fsfoacd",
            "FSFOA whose flips favour relevant columns that repeat no other (Ma et al. 2018).",
            "As fsfoa, when correlations say which columns matter.",
            _ALL_FORMULAS,
        ),
    ],
    "Brain storms": [
        Method(
            "bso",
            "Clusters its points, and steps from their centres (Shi 2011, Pourpanah et al. 2019).",
            "You want the search of FAM-BSO.",
            "The clustering details, clipping and tie rule.",
        ),
        Method(
            "bso-os",
            "BSO that sorts by fitness instead of clustering (Shi 2015).",
            "Masks are long, and you want to keep BSO's real-valued steps.",
            "The steps follow a third-party implementation.",
        ),
        Method(
            "binary-bso",
            "BSO on the bits themselves, with Hamming clusters, crossover and flips.",
            "Masks are long, and you want the fastest brain storm.",
            "The design is ours; Pourpanah et al. (2019) only suggest it.",
        ),
    ],
    "Swarms, genes and colonies": [
        Method(
            "ga",
            "Breeds masks by tournaments, uniform crossover and about one flip a child.",
            "You want a sturdy general search for columns that interact.",
            _TEXTBOOK,
        ),
        Method(
            "pso",
            "Particles drift towards the best places found, by score alone.",
            "You need the standard swarm to compare with.",
            "The top speed and the clipping.",
        ),
        Method(
            "pso-3-1",
            "PSO that starts from large subsets (Xue et al. 2014).",
            "Most columns are likely to matter.",
            "Which start has the number 3.",
        ),
        Method(
            "pso-4-1",
            "PSO that starts from small and large subsets (Xue et al. 2014).",
            "You cannot guess how many columns matter.",
            "Which rule has the number 1.",
        ),
        Method(
            "pso-4-2",
            "As pso-4-1, with ties going to fewer columns (Xue et al. 2014).",
            "You want a swarm, and a small subset.",
            "The steps follow a third-party implementation.",
        ),
        Method(
            "bpso-2stage",
            "A binary swarm that seeks score first, then trades it for size (Xue et al. 2012).",
            "You are comparing with it; it converges slowly on many columns.",
            "The second stage's formula, and all values.",
        ),
        Method(
            "abc",
            "Bees move one coordinate at a time (Hancer et al. 2018). Pourpanah et al. print it as ACO-ER.",
            "There are a few dozen columns at most.",
            "The steps and values, and that ACO-ER means this.",
        ),
        Method(
            "aco",
            "The ants of upfs, drawn to relevant columns and rewarded by their scores.",
            "The table is wide, and a few correlated columns matter.",
            "The textbook form, with subset sizes that follow the best so far.",
        ),
    ],
    "Rankers and the embedded method": [
        Method(
            "mrmr",
            "Ranks by information about the target, less that shared with those above (Peng et al. 2005).",
            "The table is very wide or sparse, or the estimator is slow.",
            "The textbook form, on columns cut into three states.",
        ),
        Method(
            "upfs",
            "Ranks by how often ants that avoid redundancy hold a column (Dadaneh et al. 2016).",
            "You have no labels, and want columns that are unlike each other.",
            _ALL_FORMULAS,
        ),
        Method(
            "anfs",
            "Ranks by a sparse projection that keeps the rows' neighbourhoods (Luo et al. 2018).",
            "You have no labels, and the rows form clusters.",
            _ALL_FORMULAS,
        ),
        Method(
            "ufam",
            "Thins out strongly correlated columns in the way that clusters best (Das et al. 2017).",
            "You have no labels, and want near-copies gone.",
            _ALL_FORMULAS,
        ),
        Method(
            "gpmtfs",
            "Evolves a formula for each class, and keeps the columns in them (Muni et al. 2006).",
            "The class may hang on products or ratios of a few columns.",
            _ALL_FORMULAS,
        ),
    ],
    "Models and compositions": [
        Method(
            "FAMBSOClassifier()",
            "FAM-BSO: Fuzzy ARTMAP whose prototypes ignore columns (Pourpanah et al. 2019).",
            "You want a classifier that reads as rules.",
            "No vigilance test in predicting. The default procedure is ours; as_published() is the paper's.",
        ),
        Method(
            "FAMBSOClassifier.as_published(GA.as_published())",
            "FAM-GA: the paper's procedure with a genetic search.",
            "You are comparing with FAM-BSO.",
            "The genetic operators.",
        ),
        Method(
            "FAMBSOClassifier.as_published(PSO.as_published())",
            "FAM-PSO: the paper's procedure with a swarm.",
            "You are comparing with FAM-BSO.",
            "The inertia, top speed and clipping.",
        ),
        Method(
            "--model elm --search bso",
            "ELM-BSO: BSO over columns, refitting an ELM for each subset.",
            "You are comparing with FAM-BSO.",
            "As for ELM.",
        ),
        Method(
            "ELM()",
            "A random sigmoid layer with a solved output layer (Huang et al. 2006).",
            "You want a curved border that fits in a millisecond.",
            "The number of units and the ridge.",
        ),
        Method(
            "GPmtfsClassifier()",
            "The classifier that gpmtfs evolves.",
            "You want the formulas themselves.",
            _ALL_FORMULAS,
        ),
    ],
}


def as_markdown() -> str:
    """The tables of the manual's page on methods."""
    lines = []
    for family, methods in CATALOGUE.items():
        lines += [f"### {family}", "", "| name | what it is | choose it when | reconstructed |"]
        lines.append("| --- | --- | --- | --- |")
        for name, *cells in methods:
            label = "[`auto`](auto.md)" if name == "auto" else f"`{name}`"
            lines.append(f"| {' | '.join([label, *cells])} |")
        lines.append("")
    return "\n".join(lines)
