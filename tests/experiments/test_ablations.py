"""Every tuned number has an ablation that changes it, and the code reads it."""

from dataclasses import asdict
from pathlib import Path

import pytest

import crosstopic
from crosstopic.inference.keywords import tuning as keywords_tuning
from crosstopic.inference.matching import tuning as matching_tuning
from experiments.keywords import ablation as keywords
from experiments.matching import ablation as matching
from experiments.matching import intervals

MATCHING = {name: value for suite in matching.CHANGES.values() for name, value in suite.items()}
MATCHING |= intervals.VARIANTS["no_border"] | intervals.SURER


@pytest.mark.parametrize(
    ("job", "changes"), [(matching_tuning, MATCHING), (keywords_tuning, keywords.CHANGES | keywords.LATER)]
)
def test_every_tuned_number_is_read_and_ablated(job, changes):
    files = Path(crosstopic.__file__).parent.rglob("*.py", recurse_symlinks=True)
    source, tuned = "".join(file.read_text("utf-8") for file in files), asdict(job.TUNING)
    assert changes.keys() == tuned.keys()
    assert not [name for name in tuned if changes[name] == tuned[name] or f"TUNING.{name}" not in source]
