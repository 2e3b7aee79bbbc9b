"""Corpora whose clusters are known, in made-up languages."""

import numpy as np
import pandas as pd

from crosstopic import ClusterMatcher
from crosstopic.matching.evaluation import match_scores


def made_up_words(rng, n_words, alphabet):
    letters = np.array(list(alphabet))
    return np.array(["".join(word) for word in letters[rng.integers(len(letters), size=(n_words, 8))]])


def corpus(sizes, *, shared=0.1, length=40, seed=0):
    """Shuffled rows of `id, language, category, text`. `sizes` has each language's documents in each category.

    Half of a document's words are its category's, and a share of all are names that every language spells alike.
    """
    rng, n_categories = np.random.default_rng(seed), len(next(iter(sizes.values())))
    names, rows = np.char.add("n", rng.permutation(40 * n_categories).astype(str)).reshape(n_categories, 40), []
    for language, counts in sizes.items():
        # The digit keeps one language's words from passing for cognates of another's.
        words = np.char.add(made_up_words(rng, 50 * n_categories + 200, "abcdefghijklmnopqrstuvwxyz"), "0")
        for category in np.repeat(range(n_categories), counts):
            kinds = rng.multinomial(length, [shared, 0.5, 0.5 - shared])
            pools = names[category], words[200 + 50 * category :][:50], words[:200]
            text = np.concatenate([rng.choice(pool, n) for pool, n in zip(pools, kinds, strict=True)])
            rows.append((language, int(category), " ".join(rng.permutation(text))))
    table = pd.DataFrame(rows, columns=["language", "category", "text"]).sample(
        frac=1, random_state=rng, ignore_index=True
    )
    return table.assign(id=[f"d{number}" for number in range(len(table))])


def quick(table, *arguments, **options):
    """A fit by the method that compiles fastest."""
    return ClusterMatcher(*arguments, **{"method": "variational", **options}).fit(table.drop(columns="category"))


def f_score(matcher, table):
    return match_scores(matcher.labels_, table["category"], table["language"])["f"]
