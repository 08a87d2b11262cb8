// Each picture gets a card, which the server fills.

async function explain(file, card) {
  const token = document.querySelector("#token")?.value.trim();
  const response = await fetch(`/api/predict?${new URLSearchParams({ name: file.name, format: "html" })}`, {
    method: "POST",
    body: file,
    headers: token ? { authorization: `Bearer ${token}` } : {},
  });
  if (!response.ok) throw new Error((await response.json()).error);
  card.replaceWith(...new DOMParser().parseFromString(await response.text(), "text/html").body.children);
}

async function explainAll(files) {
  const cards = files.map((file) => Object.assign(document.createElement("p"), { textContent: `Explaining ${file.name}…` }));
  document.querySelector("#answers").prepend(...cards);
  for (const [index, file] of files.entries()) {
    await explain(file, cards[index]).catch((error) =>
      Object.assign(cards[index], { className: "wrong", textContent: `${file.name}: ${error.message}` }),
    );
  }
}

document.querySelector("#upload").addEventListener("change", ({ target }) => {
  explainAll([...target.files]);
  target.value = "";
});
document.addEventListener("paste", (event) => explainAll([...event.clipboardData.files]));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  explainAll([...event.dataTransfer.files]);
});
