"""What the service takes and gives, as it is checked and as the OpenAPI document describes it."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, RootModel, StrictBool, WithJsonSchema

from crosstopic.text.languages import UNDETERMINED

_EXAMPLE = "Improvisation im Jazz"
_FILLED: dict[str, Any] = {"type": "string", "pattern": "[A-Za-z0-9\u00c0-\ud7ff]"}
_SWITCHES = {"true": True, "false": False, "1": True, "0": False}
_Switch = Annotated[
    StrictBool,
    BeforeValidator(lambda value: _SWITCHES.get(str(value).lower(), value)),
    WithJsonSchema({"enum": [False, True, 0, 1, *_SWITCHES]}),
]


def about(description: str, default: Any = ..., example: Any = None, **limits: Any) -> Any:
    return Field(default, description=description, examples=None if example is None else [example], **limits)


class Wishes(BaseModel):
    limit: int = about("At most this many keywords.", 10, 3, ge=0, le=2**31 - 1)
    threshold: float = about("Only keywords at least this probable.", 0.0, ge=0, le=1)
    language: str = about("Of the labels: any of the project's `vocab.languages`. By default the record's own.", "")
    reasons: _Switch = about("Add the reasons for each keyword, and a `notice` if the model lacks the language.", False)


class TextForm(Wishes):
    model_config = ConfigDict(extra="allow", json_schema_extra={"required": ["text"]})
    text: str = about("The record. It may be empty if the metadata has the rest.", "", _EXAMPLE)
    metadata_title: str = about("The title.", "")
    metadata_abstract: str = about("An abstract. `metadata_description` is read too.", "")
    metadata_authors: str = about("Names, separated by `;`. `metadata_creator` is read too.", "")
    metadata_language: str = about("The record's language. By default it is identified.", "")
    given: list[str] | str = about("Keywords that are accepted already. In a form, repeat the field.", [])


class Document(BaseModel):
    text: str = about("The record. It may be empty if the metadata has the rest.", example=_EXAMPLE)
    document_id: str | None = about("Your own id for it.", None, "a1")
    metadata: dict[str, str] = about("`title`, `abstract`, `authors` and `language`.", {})


class Asked(Document):
    given: list[str] = about("Keywords that are accepted already.", [], max_length=500)


class Documents(BaseModel):
    documents: list[Asked] = about("Up to 32 records.", max_length=32)


class Subject(BaseModel):
    uri: str = about(
        "The keyword, as `suggest` gives it.",
        example="http://example.org/jazz",
        pattern=_FILLED["pattern"],
    )
    label: str | None = about("Its label. A keyword that the model lacks gets this one.", None, "jazz")


class Indexed(Document):
    model_config = ConfigDict(
        json_schema_extra={
            "anyOf": [
                {"properties": {"text": _FILLED}},
                {
                    "required": ["metadata"],
                    "properties": {"metadata": {"required": ["title"], "properties": {"title": _FILLED}}},
                },
            ]
        }
    )
    text: str = about("The record. It may be empty if the metadata has a title.", example=_EXAMPLE)
    subjects: list[Subject] = about("All of the record's right keywords.", min_length=1, max_length=500)


class Corrections(RootModel[Annotated[list[Indexed], Field(max_length=10_000)]]):
    """A record replaces any earlier one with its `document_id`, or else with its text."""


class Detection(BaseModel):
    text: str = about("Any text.", example=_EXAMPLE)
    languages: list[str] = about(
        "The codes of the languages to choose from.", example=["de", "en"], min_length=1, max_length=5
    )


class Accepted(Subject):
    score: float | None = about(
        "As it was suggested. Leave it out for a keyword that a person found.", None, 0.9, ge=0, le=1
    )


class Chosen(BaseModel):
    subjects: list[Accepted] = about("The keywords to add.", max_length=500)
    id: str = about("For a new record's 001.", "", max_length=500)
    title: str = about("For its 245.", "", _EXAMPLE)
    abstract: str = about("For its 520.", "")
    authors: str = about("For its 100 and 700, separated by `;`.", "")
    language: str = about("For its 041.", "")
    marcxml: str = about("The record to add them to, as `records` gave it, in place of a new one.", "")


class Text(BaseModel):
    language: str = about("By default it is identified.", UNDETERMINED, "de", max_length=100)
    text: str | None = about("For a matcher of texts.", None, _EXAMPLE)
    items: dict[str, Annotated[int, Field(ge=0, le=10**7)]] | None = about(
        "For a matcher of counts: each item's.", None
    )
    embedding: list[float] | None = about("For a matcher that was fitted with vectors.", None)
    document_id: str | None = about("Your own id for it.", None)


class Texts(BaseModel):
    documents: list[Text] = about("Up to 1,000 documents.", max_length=1000)


class Problem(BaseModel):
    type: str = about("Always `about:blank`.")
    title: str = about("The status in words.")
    status: int = about("The status.")
    detail: str = about("What is wrong, and what to do.")


class Named(BaseModel):
    uri: str = about("The keyword.")
    label: str = about("Its label.")
    label_language: str | None = about(
        "That label's language, if there was none in the language that was wanted.", None
    )
    notation: str | None = about("Its notation, if it has one.", None)


class Suggestion(Named):
    score: float = about("The probability that it is right.")
    label_found: str = about("With `reasons`: its label, as the record has it.", "")
    words: list[str] = about("With `reasons`: the record's words and authors that point to it.", [])
    similar_records: list[str] = about("With `reasons`: the ids of similar records that have it.", [])
    similar_titles: list[str] = about("With `reasons`, under `serve --records`: their titles.", [])


class Suggestions(BaseModel):
    results: list[Suggestion] = about("The likeliest keyword is first.")
    document_id: str | None = about("In a batch, as it was given.", None)
    language: str = about("With `reasons`: the language in which labels were sought.", "")
    notice: str = about("With `reasons`: why not to trust these, if the model lacks the record's language.", "")


class Concept(Named):
    records: int = about("How many of the model's records have it.")
    broader: list[Named] = about("Its broader concepts.")
    narrower: list[Named] = about("Its first 50 narrower ones.")
    related: list[Named] = about("Its related ones.")


class ReadRecord(BaseModel):
    id: str = about("Its id.")
    language: str = about("Its language, if it names one.")
    title: str = about("Its title.")
    abstract: str = about("Its abstract, or a document's whole text.")
    authors: str = about("Its authors, separated by `;`.")
    subjects: list[Named] = about("A MARC record's subjects, as far as the model has them.")
    marcxml: str = about("A MARC record, whole.")


class ReadRecords(BaseModel):
    records: list[ReadRecord] = about("The first 100.")
    problems: list[str] = about("What could not be read.")


class Marc(BaseModel):
    fields: str = about("The new 650s and 883s, as MARCMaker's lines.")
    marcxml: str = about("The whole record with them. It is empty if the one that was given cannot be read.")


class VocabularyInfo(BaseModel):
    vocab_id: str = about("The project's id.")
    languages: list[str] = about("In which labels can be asked for.")
    size: int = about("The keywords that can be suggested.")
    loaded: bool = about("Always true.")


class Project(BaseModel):
    project_id: str = about("The model file's name, without its suffix.")
    name: str = about("The same.")
    language: str = about("The commonest language of its records.")
    backend: dict[str, str] = about("`backend_id` is `crosstopic`.")
    vocab: VocabularyInfo = about("Its vocabulary.")
    vocab_language: str = about("As `language`.")
    is_trained: bool = about("Always true.")
    modification_time: str = about("Of the model file that is in use.")
    metadata_fields: list[str] = about("The metadata that it reads.")


class Projects(BaseModel):
    projects: list[Project] = about("The keyword models.")


class Vocabularies(BaseModel):
    vocabs: list[VocabularyInfo] = about("One for each project.")


class Version(BaseModel):
    title: str = about("`crosstopic`.")
    version: str = about("Its version.")


class Likelihood(BaseModel):
    language: str | None = about("A code, or null for any other language.")
    score: float = about("The chance that the text is in it.")


class Detected(BaseModel):
    results: list[Likelihood] = about("The likeliest is first.")


class Matcher(BaseModel):
    matcher_id: str = about("The name of its folder or file.")
    languages: list[str] = about("Its languages.")
    clusters: list[dict[str, Any]] = about("The rows of clusters.csv.")


class Matchers(BaseModel):
    matchers: list[Matcher] = about("The cluster models.")


class Assignment(BaseModel):
    document_id: str | None = about("As it was given.")
    cluster: int | None = about("Null if the document has no word that the model knows.")
    probability: float | None = about("Of that cluster. Null also if the model lacks the document's language.")
    name: str | None = about("The cluster's name.")
    words: dict[str, list[str]] = about("Its most telling words in each language.")
    language: str = about("The document's language.")
    notice: str = about("Why there is no probability, if there is none.")


class Health(BaseModel):
    status: str = about("`ok`.")
    projects: list[str] = about("The keyword models' ids.")
    matchers: list[str] = about("The cluster models' ids.")
