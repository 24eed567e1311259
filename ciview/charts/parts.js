// JupyterLab may render outputs in any order, so charts wait in a queue until this script has run.
window.cvDraw = () => {
  for (const [id, spec] of (window.cvQueue || []).splice(0)) {
    const place = document.getElementById(id);
    if (place) vegaEmbed(place, spec, { actions: false, renderer: "svg", logLevel: 1, loader: { target: "_blank", rel: "noreferrer" } });
  }
};
window.cvDraw();

if (!window.cvTables) {
  window.cvTables = true;

  const refresh = (box) => {
    const words = (box.querySelector("input")?.value ?? "").toLowerCase().split(/\s+/);
    let room = box.dataset.all ? Infinity : Number(box.dataset.rows);
    for (const row of box.querySelector("tbody").rows) {
      const text = [...row.cells].map((cell) => cell.textContent + cell.title).join(" ").toLowerCase();
      row.hidden = !(words.every((word) => text.includes(word)) && room-- > 0);
    }
    const button = box.querySelector("button");
    if (button) button.hidden = room >= 0;
  };

  const sort = (box, header) => {
    const body = box.querySelector("tbody");
    const numeric = [...body.rows].some((row) => row.cells[header.cellIndex].dataset.order);
    const descending = header.ariaSort ? header.ariaSort === "ascending" : numeric;
    for (const other of header.parentNode.cells) other.ariaSort = null;
    header.ariaSort = descending ? "descending" : "ascending";
    const compare = (a, b) =>
      !a.textContent - !b.textContent ||
      (descending ? -1 : 1) *
        (numeric ? a.dataset.order - b.dataset.order : a.textContent.localeCompare(b.textContent, "en", { numeric: true }));
    body.append(...[...body.rows].sort((a, b) => compare(a.cells[header.cellIndex], b.cells[header.cellIndex])));
  };

  const act = (event) => {
    const box = event.target.closest?.(".cv-table");
    if (!box || (event.type === "keydown" && event.key !== "Enter")) return;
    if (event.target.tagName === "TH") sort(box, event.target);
    if (event.target.tagName === "BUTTON") box.dataset.all = "yes";
    refresh(box);
  };
  for (const type of ["click", "input", "keydown"]) document.addEventListener(type, act);
}
