// Each search box filters the rows of its section.
for (const box of document.querySelectorAll("input[type=search]")) {
  const rows = [...box.closest("section").querySelectorAll("tbody tr, details")];
  const texts = rows.map((row) => fold(row.textContent));
  const filter = () => {
    const wanted = fold(box.value).split(/\s+/);
    rows.forEach((row, at) => (row.hidden = !wanted.every((word) => texts[at].includes(word))));
  };
  box.addEventListener("input", filter);
  addEventListener("pageshow", () => setTimeout(filter));
}
