// JupyterLab may render outputs in any order, so charts wait in a queue until this script has run.
window.cvDraw = () => {
  // Vega-Lite writes a missing value as "null", and would link to that, and list it in a tooltip.
  const linkOnlyToTheWeb = (mark) => {
    const update = mark.encode?.update;
    if (update?.href?.signal) {
      const onWeb = `test(/^https?:/i, ${update.href.signal})`;
      update.href = { signal: `${onWeb} ? (${update.href.signal}) : null` };
      update.cursor = { signal: `${onWeb} ? 'pointer' : null` };
    }
    mark.marks?.forEach(linkOnlyToTheWeb);
    return mark;
  };
  const tipOnlyValues = ({ view }) => {
    const tip = view.tooltip();
    const known = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== "null"));
    view.tooltip((handler, event, item, value) => tip(handler, event, item, value?.constructor === Object ? known(value) : value)).run();
  };
  const options = { actions: false, renderer: "svg", logLevel: 1, loader: { target: "_blank", rel: "noreferrer" }, patch: linkOnlyToTheWeb };
  for (const [id, spec] of (window.cvQueue || []).splice(0)) {
    const place = document.getElementById(id);
    if (place) vegaEmbed(place, spec, options).then(tipOnlyValues);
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
