// Parts arrive at any time: with the page, from a shard, or from a kernel.
const STARTS = {
  ".cv-chart": startChart,
  ".cv-table": startTable,
  ".cv-controls": startControls,
  "#cv-pages": startPages,
  "#cv-find": startSite,
};
const started = new WeakSet();

function startNewParts() {
  if (document.readyState === "loading") return;
  for (const [selector, start] of Object.entries(STARTS)) {
    for (const part of document.querySelectorAll(selector)) if (!started.has(part)) (started.add(part), start(part));
  }
}

function openPage(address) {
  if (window.jupyterapp) openInLab(address);
  else if (document.getElementById("cv-find")) location.href = address;
}

function act(event) {
  const { target, type, key } = event;
  if (!target.closest || (type === "keydown" && key !== "Enter")) return;
  const link = target.closest("[data-page]"),
    table = target.closest(".cv-table");
  if (link && link.closest(".cv-chart, .cv-table, .cv-say, .cv-header")) openPage(link.dataset.page);
  else if (target.matches(".cv-group")) target.ariaExpanded = !target.nextElementSibling.toggleAttribute("hidden");
  else if (table) actOnTable(table, target);
}

window.ciview = true;
document.head.append(create("style", {}, STYLE));
for (const type of ["click", "input", "keydown"]) document.addEventListener(type, act);
document.addEventListener("DOMContentLoaded", startNewParts);
new MutationObserver(startNewParts).observe(document.documentElement, { childList: true, subtree: true });
startNewParts();
