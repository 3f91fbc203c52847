"""The one list of methods: each one's short name, description and class.

Classes are imported on first use, so that `fewer methods` does not wait for NumPy or scikit-learn.
"""

from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from fewer.search._base import Method


class Entry(NamedTuple):
    """A row of the catalogue."""

    #: What ``search=`` takes or, among the models, how to ask for it.
    name: str
    what: str
    when: str
    #: The parts that were not checked against the method's own paper.
    reconstructed: str
    #: "module.Class" within this package. Empty for a model, which is not a search.
    path: str = ""
    #: Settings that differ from the class's defaults.
    settings: Mapping[str, object] | None = None


_TEXTBOOK = "Nothing: the textbook form."
_ALL_FORMULAS = "Every formula; only the outline is the paper's."

CATALOGUE = {
    "The default": [
        Entry(
            "auto",
            "Ranks the columns in each fold, and keeps as many as held-out rows show to be worth it.",
            "You want a good subset and have no method in mind.",
            "Nothing: it is this library's own.",
            "_auto.Auto",
        ),
    ],
    "Step by step, and baselines": [
        Entry(
            "sfs",
            "Adds the best column until the score stops rising.",
            "A few columns are enough, and each helps by itself.",
            _TEXTBOOK,
            "_sequential.SFS",
        ),
        Entry(
            "sbs",
            "Drops the least needed column until the score falls.",
            "Most columns matter, or they help only together.",
            _TEXTBOOK,
            "_sequential.SBS",
        ),
        Entry(
            "sffs",
            "Adds columns, and takes back those that later prove poor (Pudil et al. 1994).",
            "You want a strong subset of every size up to max_features.",
            "The record kept for each size.",
            "_sequential.SFFS",
        ),
        Entry(
            "sbfs",
            "Drops columns, and restores those that later prove needed (Pudil et al. 1994).",
            "As sffs, when columns help only together.",
            "The record kept for each size.",
            "_sequential.SBFS",
        ),
        Entry(
            "random",
            "Scores random subsets, of every size alike.",
            "You want to know whether a search beats luck.",
            _TEXTBOOK,
            "_baselines.RandomSearch",
        ),
        Entry(
            "exhaustive",
            "Scores every subset within the limits, and refuses more than 262,144.",
            "There are up to 18 columns, or max_features is very small.",
            _TEXTBOOK,
            "_baselines.Exhaustive",
        ),
    ],
    "Forests": [
        Entry(
            "fslsfoa",
            "Trees gain important columns and shed the others, at a price for size (Ma et al. 2019).",
            "You want a small subset from a few hundred evaluations.",
            "The importance, step-count and fitness formulas.",
            "_forest.FSLSFOA",
        ),
        Entry(
            "fsfoa",
            "Trees seed one bit away, and cut trees return far off (Ghaemi and Feizi-Derakhshi 2016).",
            "You want a thorough local search, and size hardly matters.",
            "The length of the far leap.",
            "_forest.FSFOA",
        ),
        Entry(
            "fsfoacd",
            "FSFOA whose flips favour relevant columns that repeat no other (Ma et al. 2018).",
            "As fsfoa, when correlations say which columns matter.",
            _ALL_FORMULAS,
            "_forest.FSFOACD",
        ),
    ],
    "Brain storms": [
        Entry(
            "bso",
            "Clusters its points, and steps from their centres (Shi 2011, Pourpanah et al. 2019).",
            "You want the search of FAM-BSO.",
            "The clustering details, clipping and tie rule.",
            "_brainstorm.BSO",
        ),
        Entry(
            "bso-os",
            "BSO that sorts by fitness instead of clustering (Shi 2015).",
            "Masks are long, and you want to keep BSO's real-valued steps.",
            "The steps follow a third-party implementation.",
            "_brainstorm.ObjectiveSpaceBSO",
        ),
        Entry(
            "binary-bso",
            "BSO on the bits themselves, with Hamming clusters, crossover and flips.",
            "Masks are long, and you want the fastest brain storm.",
            "The design is ours; Pourpanah et al. (2019) only suggest it.",
            "_brainstorm.BinaryBSO",
        ),
    ],
    "Swarms, genes and colonies": [
        Entry(
            "ga",
            "Breeds masks by tournaments, uniform crossover and about one flip a child.",
            "You want a sturdy general search for columns that interact.",
            _TEXTBOOK,
            "_genetic.GA",
        ),
        Entry(
            "pso",
            "Particles drift towards the best places found, by score alone.",
            "You need the standard swarm to compare with.",
            "The top speed and the clipping.",
            "_swarm.PSO",
        ),
        Entry(
            "pso-3-1",
            "PSO that starts from large subsets (Xue et al. 2014).",
            "Most columns are likely to matter.",
            "Which start has the number 3.",
            "_swarm.PSO",
            {"start": "large"},
        ),
        Entry(
            "pso-4-1",
            "PSO that starts from small and large subsets (Xue et al. 2014).",
            "You cannot guess how many columns matter.",
            "Which rule has the number 1.",
            "_swarm.PSO",
            {"start": "mixed"},
        ),
        Entry(
            "pso-4-2",
            "As pso-4-1, with ties going to fewer columns (Xue et al. 2014).",
            "You want a swarm, and a small subset.",
            "The steps follow a third-party implementation.",
            "_swarm.PSO",
            {"start": "mixed", "rule": "tie"},
        ),
        Entry(
            "bpso-2stage",
            "A binary swarm that seeks score first, then trades it for size (Xue et al. 2012).",
            "You are comparing with it; it converges slowly on many columns.",
            "The second stage's formula, and all values.",
            "_swarm.TwoStageBPSO",
        ),
        Entry(
            "abc",
            "Bees move one coordinate at a time (Hancer et al. 2018). Pourpanah et al. print it as ACO-ER.",
            "There are a few dozen columns at most.",
            "The steps and values, and that ACO-ER means this.",
            "_colonies.BeeColony",
        ),
        Entry(
            "aco",
            "The ants of upfs, drawn to relevant columns and rewarded by their scores.",
            "The table is wide, and a few correlated columns matter.",
            "The textbook form, with subset sizes that follow the best so far.",
            "_colonies.AntColony",
        ),
    ],
    "Rankers and the embedded method": [
        Entry(
            "mrmr",
            "Ranks by information about the target, less that shared with those above (Peng et al. 2005).",
            "The table is very wide or sparse, or the estimator is slow.",
            "The textbook form, on columns cut into three states.",
            "_filters.MRMR",
        ),
        Entry(
            "upfs",
            "Ranks by how often ants that avoid redundancy hold a column (Dadaneh et al. 2016).",
            "You have no labels, and want columns that are unlike each other.",
            _ALL_FORMULAS,
            "_filters.UPFS",
        ),
        Entry(
            "anfs",
            "Ranks by a sparse projection that keeps the rows' neighbourhoods (Luo et al. 2018).",
            "You have no labels, and the rows form clusters.",
            _ALL_FORMULAS,
            "_filters.ANFS",
        ),
        Entry(
            "ufam",
            "Thins out strongly correlated columns in the way that clusters best (Das et al. 2017).",
            "You have no labels, and want near-copies gone.",
            _ALL_FORMULAS,
            "_filters.UFAM",
        ),
        Entry(
            "gpmtfs",
            "Evolves a formula for each class, and keeps the columns in them (Muni et al. 2006).",
            "The class may hang on products or ratios of a few columns.",
            _ALL_FORMULAS,
            "_filters.GPmtfs",
        ),
    ],
    "Models and compositions": [
        Entry(
            "FAMBSOClassifier()",
            "FAM-BSO: Fuzzy ARTMAP whose prototypes ignore columns (Pourpanah et al. 2019).",
            "You want a classifier that reads as rules.",
            "No vigilance test in predicting. The default procedure is ours; as_published() is the paper's.",
        ),
        Entry(
            "FAMBSOClassifier.as_published(GA.as_published())",
            "FAM-GA: the paper's procedure with a genetic search.",
            "You are comparing with FAM-BSO.",
            "The genetic operators.",
        ),
        Entry(
            "FAMBSOClassifier.as_published(PSO.as_published())",
            "FAM-PSO: the paper's procedure with a swarm.",
            "You are comparing with FAM-BSO.",
            "The inertia, top speed and clipping.",
        ),
        Entry(
            "--model elm --search bso",
            "ELM-BSO: BSO over columns, refitting an ELM for each subset.",
            "You are comparing with FAM-BSO.",
            "As for ELM.",
        ),
        Entry(
            "ELM()",
            "A random sigmoid layer with a solved output layer (Huang et al. 2006).",
            "You want a curved border that fits in a millisecond.",
            "The number of units and the ridge.",
        ),
        Entry(
            "GPmtfsClassifier()",
            "The classifier that gpmtfs evolves.",
            "You want the formulas themselves.",
            _ALL_FORMULAS,
        ),
    ],
}


def search_entries() -> list[Entry]:
    """The entries that name a search."""
    return [entry for family in CATALOGUE.values() for entry in family if entry.path]


def import_class(path: str) -> type[Method]:
    """The class at "module.Class" within this package."""
    module, _, name = path.partition(".")
    return getattr(import_module(f"fewer.search.{module}"), name)


@cache
def searches() -> dict[str, Callable[[], Method]]:
    """What makes each search, by its short name. This is ``fewer.search.SEARCHES``."""
    makers: dict[str, Callable[[], Method]] = {}
    for entry in search_entries():
        kind = import_class(entry.path)
        makers[entry.name] = partial(kind, **entry.settings) if entry.settings else kind
    return makers


def resolve_search(search: str | Method) -> Method:
    """A new settings object for a short name, or a clone of the caller's object."""
    from sklearn.base import clone

    from fewer.search._base import Method

    if isinstance(search, Method):
        return clone(search)
    if isinstance(search, str) and search.lower() in searches():
        return searches()[search.lower()]()
    raise ValueError(f"There is no search {search!r}. The names are {', '.join(searches())}.")
