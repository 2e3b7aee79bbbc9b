// The map's points and the list's items are the same documents in the same order.
const points = [...document.querySelectorAll("#map .points_marks path")];
const items = [...document.querySelectorAll(".documents li")];
const form = document.getElementById("search");
const texts = items.map((item) => fold(`${item.querySelector(".id").textContent} ${item.lastElementChild.textContent}`));
const asked = () => Object.fromEntries(new FormData(form));

// The search is a part of the history, so that Back brings the box and the list back together.
function show(search) {
  for (const control of form.elements) control.value = search[control.name] ?? "";
  const { words, ...chosen } = asked();
  const wanted = fold(words).split(/\s+/);
  items.forEach((item, at) => {
    const fits = Object.entries(chosen).every(([key, value]) => !value || item.dataset[key] === value);
    item.hidden = !(fits && wanted.every((word) => texts[at].includes(word)));
    points[at].classList.toggle("faint", item.hidden);
  });
  const found = items.filter((item) => !item.hidden).length;
  document.getElementById("found").textContent = found
    ? `${found.toLocaleString("en")} of the ${items.length.toLocaleString("en")} on this page.`
    : `None here. ${document.getElementById("sample").textContent}`;
  history.replaceState(asked(), "");
}

function arrive() {
  show(history.state ?? asked());
  const card = document.querySelector("details:target");
  if (card) card.open = true;
}

form.addEventListener("input", () => show(asked()));
form.addEventListener("submit", (event) => event.preventDefault());
for (const kind of ["pageshow", "popstate", "hashchange"]) addEventListener(kind, arrive);

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-cluster]");
  if (link) {
    event.preventDefault();
    history.pushState(null, "", link.hash);
    show({ ...link.dataset });
    document.getElementById("documents").scrollIntoView();
    document.querySelector(".documents").focus({ preventScroll: true });
  }
  const picked = items[points.indexOf(event.target)];
  if (picked) {
    items.forEach((item) => item.classList.toggle("picked", item === picked));
    picked.scrollIntoView({ block: "nearest" });
  }
});
