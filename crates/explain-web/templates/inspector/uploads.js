// The user's own pictures: chosen, dropped or pasted.

import { ask, element, on, say } from "/page.js";

async function upload(files) {
  const [ids, faults] = [[], []];
  for (const [index, file] of files.entries()) {
    say(`Explaining ${file.name}, ${index + 1} of ${files.length}…`);
    try {
      const response = await ask(`/api/uploads?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });
      ids.push((await response.json()).id);
    } catch (error) {
      faults.push(error.message);
    }
  }
  if (!ids.length) return files.length && say([...new Set(faults)].slice(0, 5).join("\n"));
  sessionStorage.setItem("faults", JSON.stringify(faults));
  location.assign(files.length === 1 ? `/images/${ids[0]}` : "/uploads");
}

const faults = JSON.parse(sessionStorage.getItem("faults")) ?? [];
document.querySelector("#faults")?.append(...faults.map((textContent) => element("p", { className: "wrong", textContent })));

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
