"""`learn`: new records and corrections, without training."""

from copy import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crosstopic import InputError, KeywordRecommender, ModelError, load
from crosstopic.io.model_files import read_model, write_model

FIXTURES = Path(__file__).parent / "fixtures"
COLUMNS = ["id", "language", "title", "abstract", "keywords"]
VOLCANOES = pd.DataFrame(
    [
        ("v1", "Eruptions of Etna", "Lava and ash poured from the crater, and magma rose beneath the summit."),
        ("v2", "Reading the lava", "How magma cools, and what ash from a crater tells of past eruptions."),
        ("v3", "Beneath the caldera", "Magma chambers feed eruptions of lava, pumice and ash."),
    ],
    columns=["id", "title", "abstract"],
).assign(language="en", keywords="urn:volcanism")


def best(recommender, records, limit=1):
    return recommender.suggest(records, limit)["keyword"].tolist()


def saved(recommender, path):
    recommender.save(path)
    return read_model(path)[1:3]


@pytest.mark.parametrize("source", ["recommender", "paper", "version-1", "version-2"])
def test_a_new_keyword_is_learned_from_words_that_the_model_never_saw(request, source, held_out, tmp_path):
    before = load(FIXTURES / f"{source}.safetensors") if "version" in source else request.getfixturevalue(source)
    copy(before).learn(VOLCANOES).save(tmp_path / "model")
    after, new = load(tmp_path / "model"), [{"title_en": "Ash and lava", "abstract_en": "Magma in a crater."}]
    found = after.suggest(new, 1, reasons=True).iloc[0]
    assert (found["keyword"], set(found["similar_records"])) == ("urn:volcanism", {"v1", "v2", "v3"})
    assert after.keywords_.set_index("keyword")["records"]["urn:volcanism"] == 3
    assert "urn:volcanism" not in [*best(after, held_out, 3), *before.keywords_["keyword"]]
    assert after.score(held_out) == pytest.approx(before.score(held_out), abs=0.01)


def test_learning_again_changes_nothing(recommender, training, held_out, tmp_path, messages):
    model, path = copy(recommender), tmp_path / "model"
    np.testing.assert_equal(saved(model.learn(training), path), saved(recommender, path))
    once = saved(model.learn(held_out), path)
    assert once[0]["learned"]["ids"] == held_out["id"].tolist()
    for again in (held_out, held_out[::-1].drop(columns="id")):
        np.testing.assert_equal(saved(load(path).learn(again), path), once)
    assert messages[-1] == "Records added: 0. Replaced: 0. Known already: 60."


@pytest.mark.parametrize("source", ["recommender", "version-1"])
@pytest.mark.parametrize("dropped", [[], ["id"]], ids=["by id", "by text"])
def test_a_correction_replaces_its_earlier_self(request, source, dropped, sample, messages):
    model = load(FIXTURES / f"{source}.safetensors") if "version" in source else copy(request.getfixturevalue(source))
    record = sample[sample["id"].isin(model.model_.record_ids) & (sample["language"] == "en")][COLUMNS][:1]
    counts, old = model.keywords_.set_index("keyword")["records"], record["keywords"].iloc[0].split(";")
    first, second = counts.index.difference(old)[:2]
    for keyword in (first, second):
        model.learn(record.drop(columns=dropped).assign(keywords=keyword))
        assert messages[-1] == "Records added: 0. Replaced: 1. Known already: 0."
        assert model.predict(record) == [[keyword]]
    changes = model.keywords_.set_index("keyword")["records"] - counts
    assert changes[changes != 0].to_dict() == dict.fromkeys(old, -1) | {second: 1}
    found = model.suggest(record, 39, reasons=True).set_index("keyword")["similar_records"]
    assert [name for name, ids in found.items() if record["id"].iloc[0] in ids] == [second]


def test_an_id_outlasts_a_change_of_text_and_a_row_number_is_no_id(recommender, messages):
    model, unnamed = copy(recommender), VOLCANOES.drop(columns="id")
    model.learn(VOLCANOES[:1]).learn(VOLCANOES[1:2].assign(id="v1"))
    assert messages[-1] == "Records added: 0. Replaced: 1. Known already: 0."
    for title in ("Pumice", "Basalt"):  # each is row 1, and has the index 2
        model.learn(unnamed[2:].assign(title=title))
        assert messages[-1] == "Records added: 1. Replaced: 0. Known already: 0."
    model.learn(VOLCANOES[1:2].assign(id="another edition"))
    assert messages[-1] == "Records added: 1. Replaced: 0. Known already: 0."
    model.learn(pd.concat([unnamed[:1].assign(keywords=name) for name in ("music", "jazz")], ignore_index=True))
    assert model.predict(unnamed[:1]) == [["jazz"]]


def test_a_vocabulary_alone_gains_by_learning_and_keeps_it_through_an_update(vocabulary, training, held_out):
    alone = KeywordRecommender(vocabulary=vocabulary).fit()
    taught = copy(alone).learn(training)
    assert taught.score(held_out) > alone.score(held_out) + 0.1
    table = taught.suggest(held_out, 5)
    right = sum(keyword in held_out["keywords"][record].split(";") for record, keyword in table["keyword"].items())
    assert 0.75 < table["score"].sum() / right < 1.33
    update = pd.concat([vocabulary[vocabulary["uri"] != "fans"], pd.DataFrame({"uri": ["moon"], "label_en": "moon"})])
    updated = copy(taught).update_vocabulary(update)
    assert "fans" in set(table["keyword"]) - set(best(updated, held_out, 5))
    assert updated.score(held_out) > taught.score(held_out) - 0.05
    assert "fans" not in updated.learn(VOLCANOES.assign(keywords="fans;moon")).keywords_["keyword"].tolist()


def test_bad_input_leaves_the_model_whole(recommender, model_file, command, tmp_path):
    model = copy(recommender)
    for records, message in ((VOLCANOES.assign(keywords=""), "nothing to learn"), (VOLCANOES.assign(id="v"), "twice")):
        with pytest.raises(InputError, match=message):
            model.learn(records)
    assert model.model_ is recommender.model_
    (path := tmp_path / "model").write_bytes(model_file.read_bytes())
    VOLCANOES.rename(columns={"keywords": "headings"}).to_csv(records := tmp_path / "new.csv", index=False)
    status, _, told = command("learn", path, records, "-o", path)
    assert (status, "--keywords-column" in told, path.read_bytes()) == (2, True, model_file.read_bytes())
    assert command("learn", path, records, "-o", path, "--keywords-column", "headings")[0] == 0
    assert (best(load(path), VOLCANOES[:1]), load(path).keywords_column) == (["urn:volcanism"], None)
    found = read_model(path)
    write_model(path, found._replace(arrays=found.arrays | {"learned.records": found.arrays["learned.records"] + 9}))
    with pytest.raises(ModelError, match="is damaged"):
        load(path)


@pytest.mark.parametrize("dropped", [[], ["abstract"]], ids=["whole", "titles"])
@pytest.mark.slow
def test_a_batch_on_one_subject_leaves_the_others_alone(sample, dropped):
    model, later = load(FIXTURES / "version-1.safetensors"), sample[100:]
    cooking, others = later[later["category"] == "cooking"][:30], later[later["category"] != "cooking"]
    tests = [others, others.drop(columns="abstract"), others.assign(abstract=(others["abstract"] + " ") * 12)[:60]]
    before = list(map(model.score, tests))
    assert model.learn(cooking.drop(columns=dropped)).model_.learned.correction
    np.testing.assert_array_less(before, np.array(list(map(model.score, tests))) + 0.02)


def test_other_languages_and_namesakes_of_a_record_stay(recommender, messages):
    german = pd.DataFrame({"id": ["v1"], "language": "de", "title": "Ausbrüche des Ätna", "keywords": "urn:volcanism"})
    model = copy(recommender).learn(VOLCANOES[:1]).learn(german).learn(VOLCANOES[:1].assign(title="Etna"))
    assert messages[-2] == "These ids had another text, which is now replaced: v1"
    assert sorted(model.model_.learned.holdings.languages) == ["de", "en"]
    reports = pd.DataFrame({"id": ["a", "b"], "title_en": "Annual report", "keywords": ["jazz", "football"]})
    model.learn(reports)
    for keyword in ("music", "moon"):
        model.learn(reports[:1].drop(columns="id").assign(keywords=keyword))
    assert model.model_.learned.holdings.ids[2:] == ["a", "b", "1"]


def test_stop_words_make_no_record_alike_and_a_new_concept_inherits_its_label_s_records(vocabulary):
    model = KeywordRecommender(vocabulary=vocabulary).fit()
    model.learn([{"title_en": "What is it and how to do it: hives", "keywords": "beekeeping"}])
    assert best(model, [{"title_en": "What is the Moon and how to see it"}, {"title_en": "Hives"}]) == [
        "moon",
        "beekeeping",
    ]
    model.update_vocabulary(pd.concat([vocabulary, pd.DataFrame({"uri": ["urn:bee"], "label_en": "Beekeeping"})]))
    assert best(model, [{"title_en": "Hives"}], 5) == ["urn:bee"]
