const root = document.documentElement;
document.getElementById("theme").addEventListener("click", () => {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || usual) === "dark" ? "light" : "dark";
});

const items = [...document.querySelectorAll("[data-item]")].map((node) => ({
  node,
  text: node.textContent.toLowerCase(),
  open: node.open,
}));
document.getElementById("filter").addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (text) => words.every((word) => text.includes(word));
  for (const { node, text, open } of items) {
    node.hidden = !matches(text);
    const summary = node.querySelector("summary");
    if (node.hidden || !summary) continue;
    // When the match is inside an entry, open it and show the steps that hold it.
    const isInside = !matches(summary.textContent.toLowerCase());
    node.open = isInside || open;
    for (const step of node.querySelectorAll("[data-step]")) {
      step.hidden = isInside && !words.some((word) => step.textContent.toLowerCase().includes(word));
    }
  }
  for (const section of document.querySelectorAll("section")) {
    section.hidden = words.length > 0 && !section.querySelector("[data-item]:not([hidden])");
  }
  document.getElementById("nothing").hidden = items.some(({ node }) => !node.hidden);
});
