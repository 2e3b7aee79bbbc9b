// A level's clusters and a column's values are its own.
document.addEventListener("change", ({ target }) => {
  const { cluster, value } = target.form.elements;
  if (target.name === "column") value.setAttribute("list", `values-${target.selectedIndex}`);
  if (target.name === "level" && cluster) {
    cluster.value = "";
    target.form.requestSubmit();
  }
});
