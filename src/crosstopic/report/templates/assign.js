{
  const [form, status, shown] = ["document", "assigned-status", "assigned"].map(byId);
  const assigning = channel(status);
  const clear = () => {
    assigning.cancel();
    shown.replaceChildren();
    say(status, "");
  };
  form.addEventListener("input", clear);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    clear();
    const { matcher, text } = Object.fromEntries(new FormData(form));
    if (!text.trim()) return say(status, "Paste a text first.", true);
    const answers = await assigning.ask(`v1/matchers/${encodeURIComponent(matcher)}/assign`, asJson({ documents: [{ text }] }));
    if (!answers) return;
    const [{ cluster, name, words, probability, language, notice }] = answers;
    if (cluster !== null) shown.append(make("h3", {}, `Cluster ${cluster}: `, make("bdi", {}, name)));
    for (const [code, some] of Object.entries(words)) {
      const chips = some.flatMap((word) => [make("bdi", {}, word), " "]);
      shown.append(make("h4", {}, named(code)), make("p", { className: "words", lang: code }, ...chips));
    }
    say(status, notice || `Read as ${named(language)}. The probability is ${probability.toFixed(2)}.`, Boolean(notice));
  });
}
