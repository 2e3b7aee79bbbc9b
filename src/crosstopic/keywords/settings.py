"""The estimator's parameters, checked, and with what each method implies filled in."""

from numbers import Integral, Real
from typing import Any, NamedTuple, Self

from crosstopic.errors import InputError
from crosstopic.inference.keywords.network.steps import Rates
from crosstopic.inference.keywords.reranking.features import GROUPS
from crosstopic.io.sources import word_list
from crosstopic.limits import MOST_TOPICS
from crosstopic.parameters import as_seed, check_choice, check_number
from crosstopic.text.encoders import encoder_name
from crosstopic.text.languages import language_of
from crosstopic.text.rules import WordRules


class RecommenderSettings(NamedTuple):
    """None is left to be chosen but the number of topics."""

    paper: bool
    n_topics: int | None
    min_records: int
    rates: Rates
    groups: tuple[str, ...]
    seed: int
    language: str | None
    encoder: str | None
    rules: WordRules

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        check_choice("method", given["method"], ("auto", "paper"))
        if not (groups := given["evidence"]) or not set(groups) <= set(GROUPS):
            raise InputError(f"`evidence` is {groups!r}. Give some of {', '.join(GROUPS)}.")
        check_number("n_topics", n_topics := given["n_topics"], Integral, 1, MOST_TOPICS, words=(None,))
        check_number("min_records", least := given["min_records"], Integral, 0)
        check_number("learning_rate", factor := given["learning_rate"], Real, 0)
        check_number("topic_weight", weight := given["topic_weight"], Real, 0, words=(None,))
        paper, seed = given["method"] == "paper", as_seed(given["random_state"])
        rates = Rates.of(paper=paper, factor=float(factor), topic_weight=weight)
        n_topics, groups = n_topics and int(n_topics), tuple(sorted(groups))
        rules = WordRules(given["tokeniser"], word_list(given["stop_words"], given["encoding"]))
        if (encoder := encoder_name(given["encoder"])) and paper:
            raise InputError("An encoder does not go with the paper's method. Leave one out.")
        if (language := given["language"]) and not (isinstance(language, str) and language_of(language)):
            raise InputError(f"There is no language {language!r}. Give a code or a name, such as de or German.")
        return cls(paper, n_topics, int(least), rates, groups, seed, language and language_of(language), encoder, rules)
