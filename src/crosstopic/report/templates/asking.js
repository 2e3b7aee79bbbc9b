const byId = (id) => document.getElementById(id);
const make = (tag, properties = {}, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const asJson = (value) => ({ method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(value) });
const languageNames = new Intl.DisplayNames("en", { type: "language" });
const named = (code) => (/^[a-z]{2,3}(-[a-z]{4})?$/i.test(code) ? languageNames.of(code) : code);

// One kind of request, of which only the latest counts: `ask` gives undefined for one that was overtaken or failed.
function channel(status) {
  let turn = 0;
  return {
    cancel: () => turn++,
    async ask(address, options) {
      const mine = ++turn;
      let problem = "The service cannot be reached. Check the connection, and try again.";
      try {
        const response = await fetch(address, options);
        problem = `The service answered with the status ${response.status}. Try again.`;
        const text = await response.text();
        if (response.ok) return mine === turn ? JSON.parse(text || "true") : undefined;
        problem = response.status === 413 ? "That is too large. The limit is 20 MB of text." : JSON.parse(text).detail;
      } catch {}
      if (mine === turn) say(status, problem, true);
    },
  };
}

function say(status, text, isProblem = false) {
  status.textContent = text;
  status.classList.toggle("problem", isProblem);
  if (text) status.scrollIntoView({ block: "nearest" });
}
