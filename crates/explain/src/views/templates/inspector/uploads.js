// The user's own pictures: chosen, dropped or pasted.

import { ask, element, on, say } from "/page.js";

async function upload(files) {
  const results = [];
  for (const file of files) {
    say(`Explaining ${file.name}…`);
    try {
      const response = await ask(`/api/uploads?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });
      const { id, explanation } = await response.json();
      if (files.length === 1) return location.assign(`/images/${id}`);
      results.push(element("a", { href: `/images/${id}`, target: "_blank", textContent: `${file.name}: ${explanation.prediction}` }));
    } catch (error) {
      results.push(error.message);
    }
  }
  if (files.length) say(...results.flatMap((result) => ["\n", result]).slice(1));
}

on("change", "#upload", (input) => {
  const files = [...input.files];
  // Or else choosing the same file again would be no change.
  input.value = "";
  return upload(files);
});
on("paste", null, (_, event) => upload([...event.clipboardData.files]));
on("dragover", null, (_, event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
});
on("dragleave", null, () => document.body.classList.remove("dropping"));
on("drop", null, (_, event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  return upload([...event.dataTransfer.files]);
});
