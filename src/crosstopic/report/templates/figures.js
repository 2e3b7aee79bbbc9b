// A figure is saved as the SVG that it is, or as a PDF by printing it alone.
document.addEventListener("click", ({ target }) => {
  const figure = target.closest("figure");
  if (target.dataset.save === "svg") {
    const svg = new XMLSerializer().serializeToString(figure.querySelector("svg"));
    const href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
    const download = figure.querySelector("[download$=csv]").download.replace(/csv$/, "svg");
    Object.assign(document.createElement("a"), { href, download }).click();
  } else if (target.dataset.save === "pdf") {
    const alone = Object.assign(figure.firstElementChild.cloneNode(true), { id: "alone" });
    document.body.append(alone);
    addEventListener("afterprint", () => alone.remove(), { once: true });
    print();
  }
});
