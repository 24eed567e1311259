// Tables sort and search, and always say how much of them is shown.
function startTable(box) {
  const headers = [...box.querySelectorAll("th")];
  const rows = [...box.querySelector("tbody").rows];
  headers.forEach((header, at) => {
    header.hidden = rows.every((row) => !row.cells[at].textContent);
    for (const { cells } of rows)
      Object.assign(cells[at], { hidden: header.hidden }).dataset.label = header.textContent.replace(/ \(.*/, "");
  });
  box.querySelector("input").hidden = rows.length <= box.dataset.rows;
  refresh(box);
}

function refresh(box) {
  const words = box.querySelector("input").value.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = [...box.querySelector("tbody").rows];
  const textOf = (row) =>
    [...row.cells]
      .map((cell) => cell.textContent + cell.title)
      .join(" ")
      .toLowerCase();
  const found = words.length ? rows.filter((row) => words.every((word) => textOf(row).includes(word))) : rows;
  const shown = new Set(box.dataset.all ? found : found.slice(0, box.dataset.rows));
  for (const row of rows) row.hidden = !shown.has(row);

  const total = Number(box.dataset.total);
  const [note, button] = box.querySelector(".cv-more").children;
  note.parentNode.hidden = !words.length && shown.size >= total;
  note.textContent = `${figure(shown.size)} of ${counted(words.length ? found.length : total, words.length ? "matching row" : "row")} shown.`;
  if (total > rows.length)
    note.textContent += ` This page holds the first ${figure(rows.length)}${words.length ? ` of ${counted(total, "row")}` : ""}.`;
  Object.assign(button, {
    hidden: shown.size === found.length,
    textContent: `Show ${total > rows.length ? "" : "all "}${figure(found.length)}`,
  });
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const numeric = [...body.rows].some((row) => row.cells[header.cellIndex].dataset.order);
  const descending = header.ariaSort ? header.ariaSort === "ascending" : numeric;
  for (const other of header.parentNode.cells) other.ariaSort = null;
  header.ariaSort = descending ? "descending" : "ascending";
  const compare = (a, b) =>
    !a.textContent - !b.textContent ||
    (descending ? -1 : 1) *
      (numeric
        ? a.dataset.order - b.dataset.order
        : a.textContent.localeCompare(b.textContent, "en", { numeric: true }));
  body.append(...[...body.rows].sort((a, b) => compare(a.cells[header.cellIndex], b.cells[header.cellIndex])));
}

function actOnTable(box, target) {
  if (target.tagName === "TH") sortBy(target);
  if (target.tagName === "BUTTON") box.dataset.all = "yes";
  refresh(box);
}

const figure = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
