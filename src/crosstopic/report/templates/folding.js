// Text as a search compares it.
const folds = JSON.parse(document.body.dataset.folds);
const fold = (text) =>
  folds.reduce((done, [from, to]) => done.replace(new RegExp(from, "g"), to), text.normalize("NFKD").toLowerCase());
