// Each form makes its call, and shows the answer and the same call for curl.
const shell = (text) => `'${text.replaceAll("'", "'\\''")}'`;
for (const form of document.forms) {
  const { address, body } = form.elements;
  const { method, type } = form.dataset;
  const [command, answer] = form.querySelectorAll("pre");
  const url = () => new URL(`./${address.value.replace(/^\//, "")}`, location).href;
  const spell = () => {
    const data = body ? ` -H ${shell(`Content-Type: ${type}`)} --data-raw ${shell(body.value)}` : "";
    command.textContent = `curl ${shell(url())}${data}`;
  };
  form.addEventListener("input", spell);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      const response = await fetch(url(), body ? { method, headers: { "Content-Type": type }, body: body.value } : {});
      const text = await response.text();
      const isJson = response.headers.get("Content-Type")?.includes("json") && text;
      answer.textContent = `${response.status}\n${isJson ? JSON.stringify(JSON.parse(text), null, 1) : text}`;
    } catch {
      answer.textContent = "The service cannot be reached.";
    }
  });
  spell();
}
