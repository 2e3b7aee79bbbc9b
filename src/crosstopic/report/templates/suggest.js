const WORTH_A_LOOK = 0.02; // the least probability that is shown
const SHOWN = 10;
const [form, status, list, chosenList, foundList] = ["record", "status", "results", "accepted", "found"].map(byId);
const fields = form.elements;
const [suggesting, reading] = [channel(status), channel(status)];
const [searching, finishing] = [channel(byId("search-status")), channel(byId("finished"))];
const address = (route, query = {}) => `v1/projects/${encodeURIComponent(fields.project.value)}/${route}?${new URLSearchParams(query)}`;

// What belongs to the record that is shown. `file` is where it came from, with any other records of that file.
let record;
let file = { records: [] };
const wordsShown = () => new Set(`${fields.title.value} ${fields.text.value.slice(0, 2000)}`.match(/\S{1,8}/g));
const labelLanguage = () => fields.language.value || record.labels || "";

function begin(read = {}) {
  const accepted = new Map((read.subjects ?? []).map((subject) => [subject.uri, { ...subject, had: true }]));
  record = read.state ??= { id: "", language: "", marcxml: "", ...read, accepted, rejected: new Set(), words: wordsShown() };
  byId("attached").textContent = record.id || record.marcxml ? `This is the record ${record.id}, until you press Clear.` : "";
  withdraw();
  showAccepted();
}

function withdraw() {
  [suggesting, reading].forEach((one) => one.cancel());
  list.replaceChildren();
  byId("anyway").hidden = true;
  say(status, "");
}

function label({ label, label_language, notation, uri }) {
  const marks = [notation, label_language && `in ${named(label_language)}`].filter(Boolean);
  const name = make("bdi", { title: uri, lang: label_language ?? "" }, label);
  return make("span", { className: "grow" }, make("b", {}, name), ...marks.map((mark) => make("span", { className: "quiet" }, ` ${mark}`)));
}

const button = (text, name, onclick, more = {}) => make("button", { type: "button", ariaLabel: `${text} ${name}`.trim(), onclick, ...more }, text);
const quoted = (texts) => texts.flatMap((text, at) => [at ? ", " : "", "“", make("bdi", {}, text), "”"]);

function reasons({ label_found, words, similar_records, similar_titles }) {
  const others = words.filter((word) => word.toLowerCase() !== label_found.toLowerCase());
  const count = similar_records.length;
  const said = [
    label_found && ["The record says ", ...quoted([label_found]), ". "],
    others.length && ["It goes with ", ...quoted(others), ". "],
    similar_titles.length ? ["It is on ", ...quoted(similar_titles), "."] : count && [`It is on ${count > 1 ? "similar records" : "a similar record"}.`],
  ];
  return make("p", { className: "quiet" }, ...said.filter(Boolean).flat());
}

function suggestion(result) {
  const score = make("span", { className: "score" }, `${Math.round(100 * result.score)}%`);
  const actions = [button("Accept", result.label, () => decide(result, true), { tabIndex: -1 }), button("Reject", result.label, () => decide(result, false), { tabIndex: -1 })];
  return make("li", { tabIndex: -1, result }, make("div", { className: "line" }, label(result), score, ...actions), reasons(result));
}

// The list is one stop for Tab, and the arrow keys move within it.
function focusOn(place, takeFocus = true) {
  const item = list.children[Math.max(0, Math.min(place, list.children.length - 1))];
  for (const one of list.children) one.tabIndex = one === item ? 0 : -1;
  if (takeFocus) (item ?? byId("words")).focus();
}

const focused = () => [...list.children].findIndex((item) => item.contains(document.activeElement));

async function suggest({ takeFocus = false } = {}) {
  const [title, text, authors] = [fields.title, fields.text, fields.authors].map((field) => field.value);
  if (!(title + text + authors).trim()) return say(status, "Give a title, a text or an author first, or drop a file here.", true);
  say(status, "Working…");
  record.words = wordsShown();
  const asked = { text, metadata: { title, authors, language: record.language }, given: [...record.accepted.keys()] };
  const wishes = { limit: SHOWN + record.rejected.size, threshold: WORTH_A_LOOK, language: fields.language.value, reasons: true };
  const answer = await suggesting.ask(address("suggest"), asJson({ ...asked, ...wishes }));
  if (!answer) return;
  record.labels = JSON.parse(fields.project.selectedOptions[0].dataset.languages).includes(answer.language) ? answer.language : "";
  const withheld = Boolean(answer.notice) && !record.anyway;
  const results = withheld ? [] : answer.results.filter(({ uri }) => !record.rejected.has(uri)).slice(0, SHOWN);
  const [place, current] = [focused(), list.children[focused()]?.result.uri];
  list.replaceChildren(...results.map(suggestion));
  byId("anyway").hidden = !withheld;
  const kept = results.findIndex(({ uri }) => uri === current);
  focusOn(kept < 0 ? place : kept, place >= 0 || (takeFocus && results.length > 0));
  const none = record.accepted.size ? "Nothing more is likely." : "No keyword is likely. Give more text, or search the vocabulary.";
  say(status, answer.notice || (results.length ? `${results.length} suggestion${results.length > 1 ? "s" : ""}.` : none), Boolean(answer.notice));
}

function decide(result, accept) {
  const place = focused();
  accept ? record.accepted.set(result.uri, result) : record.rejected.add(result.uri);
  [...list.children].find((item) => item.result.uri === result.uri)?.remove();
  focusOn(place, place >= 0);
  showAccepted();
  suggest();
}

function showAccepted() {
  const remove = (uri) => () => {
    record.accepted.delete(uri);
    showAccepted();
    suggest({ takeFocus: true });
  };
  const item = (one) => {
    const after = one.had ? make("span", { className: "quiet" }, "in the record") : button("Remove", one.label, remove(one.uri));
    return make("li", { className: "line" }, label(one), after);
  };
  chosenList.replaceChildren(...[...record.accepted.values()].map(item));
  for (const one of byId("finish").querySelectorAll("button")) one.disabled = !record.accepted.size;
  byId("restore").hidden = !record.rejected.size;
  byId("copied").hidden = true;
  finishing.cancel();
  say(byId("finished"), "");
}

// Accepted keywords are named again in the labels' new language.
async function relabel() {
  const { accepted } = record;
  const language = fields.language.value;
  for (const [uri, old] of accepted) {
    const [{ label, label_language } = old] = (await channel(status).ask(address("subjects", { words: uri, limit: 1, language: labelLanguage() }))) ?? [];
    if (accepted.has(uri) && language === fields.language.value) accepted.set(uri, { ...old, label, label_language });
  }
  showAccepted();
}

function showRecord(place) {
  const read = file.records[place];
  [fields.title.value, fields.text.value, fields.authors.value] = [read.title, read.abstract, read.authors];
  begin(read);
  return suggest({ takeFocus: true });
}

async function readFile(content, place = 0) {
  withdraw();
  say(status, "Reading…");
  const options = { method: "POST", headers: { "Content-Type": "application/octet-stream" }, body: content };
  const answer = await reading.ask(address("records", { name: content.name ?? "", language: fields.language.value }), options);
  if (!answer) return;
  if (!answer.records.length) return say(status, answer.problems.join(" "), true);
  file = { content, ...answer };
  fields.place.replaceChildren(...answer.records.map((one, at) => new Option(`${at + 1} ${one.title}`, at, false, at === place)));
  fields.place.parentElement.hidden = answer.records.length < 2;
  byId("problems").textContent = answer.problems.join(" ");
  showRecord(place);
}

function forgetFile() {
  file = { records: [] };
  fields.place.parentElement.hidden = true;
  byId("problems").textContent = "";
}

const isRecord = (text) => /^\s*(<\?xml|<[^]*\b(record|collection|OAI-PMH|searchRetrieveResponse)[\s>]|(%.*\s*)*@\w+\s*\{|\d{5}[a-z].{4}22)|^\s*TY  - /m.test(text.slice(0, 500));

async function search(words) {
  searching.cancel();
  const concepts = words.trim() ? await searching.ask(address("subjects", { words, language: labelLanguage() })) : [];
  if (!concepts) return;
  const relatives = (concept) =>
    Object.entries({ Broader: concept.broader, Narrower: concept.narrower, Related: concept.related })
      .filter(([, some]) => some.length)
      .map(([kind, some]) => make("p", { className: "quiet" }, `${kind}: `, ...some.map((one) => button(one.label, "", () => walkTo(one), { className: "link", dir: "auto" }))));
  const item = (one) => make("li", {}, make("div", { className: "line" }, label(one), button("Add", one.label, () => decide(one, true))), ...relatives(one));
  foundList.replaceChildren(...concepts.map(item));
  say(byId("search-status"), words.trim() && !concepts.length ? "The vocabulary has nothing like that." : "");
}

async function walkTo({ uri, label }) {
  byId("words").value = label;
  await search(uri);
  foundList.querySelector("button")?.focus();
}

async function copy(text) {
  Object.assign(byId("copied"), { value: text, hidden: false }).select();
  const done = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  say(byId("finished"), done ? "Copied." : "Press Ctrl+C to copy it.");
}

async function finish({ target }) {
  const subjects = [...record.accepted.values()].map(({ uri, label, score }) => ({ uri, label, score }));
  const [title, text, authors] = [fields.title, fields.text, fields.authors].map((field) => field.value);
  const { id, language, marcxml } = record;
  if (target.value === "identifiers") return copy(subjects.map(({ uri, label }) => `<${uri}>\t${label}\n`).join(""));
  if (target.value === "learn") {
    say(byId("finished"), "Saving…");
    const correction = { text, metadata: { title, authors, language }, document_id: (title === record.title && id) || null, subjects };
    if (await finishing.ask(address("learn"), asJson([correction]))) say(byId("finished"), "Saved. The model has learned it.");
  } else if (target.value) {
    const answer = await finishing.ask(address("marc"), asJson({ subjects, id, language, marcxml, title, authors, abstract: text.slice(0, 5000) }));
    if (answer) answer[target.value] ? copy(answer[target.value]) : say(byId("finished"), "The record has all of these already.");
  }
}

function offerLanguages() {
  const codes = JSON.parse(fields.project.selectedOptions[0].dataset.languages);
  const options = codes.map((code) => new Option(named(code), code, false, code === fields.language.value));
  fields.language.replaceChildren(new Option("The record's language", ""), ...options);
  fields.language.parentElement.hidden = codes.length < 2;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const pasted = [fields.text, fields.title].find((field) => isRecord(field.value));
  pasted ? readFile(new Blob([pasted.value])) : suggest({ takeFocus: true });
});
form.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && form.requestSubmit());
form.addEventListener("input", ({ target }) => {
  if (target.tagName !== "TEXTAREA") return;
  withdraw();
  showAccepted();
  // A small change keeps what was accepted. A typed record with half of its words gone is another one.
  if (!file.content && 2 * wordsShown().intersection(record.words).size <= record.words.size && record.words.size) begin();
});
form.addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text");
  const content = event.clipboardData.files[0] ?? (isRecord(text) && new Blob([text]));
  if (!content) return;
  event.preventDefault();
  readFile(content);
});
byId("clear").addEventListener("click", () => {
  fields.title.value = fields.text.value = fields.authors.value = "";
  forgetFile();
  begin();
  fields.title.focus();
});
fields.file.addEventListener("change", () => {
  if (fields.file.files[0]) readFile(fields.file.files[0]);
  fields.file.value = "";
});
fields.place.addEventListener("change", () => showRecord(Number(fields.place.value)));
fields.project.addEventListener("change", () => {
  offerLanguages();
  begin();
  search(byId("words").value);
  if (file.content) readFile(file.content, Number(fields.place.value));
  else if (wordsShown().size) suggest();
});
fields.language.addEventListener("change", async () => {
  withdraw();
  if (wordsShown().size) await suggest();
  search(byId("words").value);
  relabel();
});
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  readFile(event.dataTransfer.files[0]);
});
list.addEventListener("keydown", (event) => {
  const [place, key] = [focused(), event.ctrlKey || event.metaKey || event.altKey ? "" : event.key.toLowerCase()];
  if (["arrowdown", "arrowup"].includes(key)) focusOn(place + (key === "arrowdown" ? 1 : -1));
  else if (["a", "r", "delete", "backspace"].includes(key)) decide(list.children[place].result, key === "a");
  else if (["enter", " "].includes(key) && event.target.tagName === "LI") decide(list.children[place].result, true);
  else return;
  event.preventDefault();
});
byId("anyway").addEventListener("click", () => suggest({ takeFocus: (record.anyway = true) }));
byId("restore").addEventListener("click", () => {
  record.rejected.clear();
  showAccepted();
  suggest({ takeFocus: true });
});
byId("words").addEventListener("input", ({ target }) => search(target.value));
byId("finish").addEventListener("click", finish);
offerLanguages();
begin();
