// Drawing a chart, and making its names and marks lead somewhere.
const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => draw(target)));

function startChart(place) {
  place.spec ??= JSON.parse(place.querySelector("script").textContent);
  resized.observe(place);
}

async function draw(place) {
  const width = place.clientWidth;
  if (!width || place.drawing || Math.abs(width - place.drawnAt) < 8 || matchMedia("print").matches) return;
  Object.assign(place, { drawing: true, drawnAt: width });
  const holder = place.querySelector("div") ?? place.appendChild(document.createElement("div"));
  const options = {
    actions: false,
    renderer: "svg",
    logLevel: 1,
    loader: { target: "_blank", rel: "noreferrer" },
    patch: linkOnlyToTheWeb,
  };
  try {
    for (let shrink = 1, tries = 3; tries--;) {
      place.view?.finalize();
      place.view = (await vegaEmbed(holder, laidOut(place.spec, width, shrink), options)).view;
      const excess = holder.querySelector("svg").width.baseVal.value - width;
      if (excess <= 0) break;
      shrink = Math.max(0.2, shrink * (1 - (1.05 * excess + 2) / plotsWidth(holder)));
    }
    await tipOnlyValues(place.view);
    linkNames(place);
  } finally {
    place.drawing = false;
  }
  draw(place);
}

// The width of the panels that stand side by side, without their labels.
function plotsWidth(holder) {
  const panels = [...holder.querySelectorAll(".role-scope > g")].map((group) => [
    group.getBoundingClientRect().top,
    group.__data__.width,
  ]);
  const beside = panels.filter(([top]) => Math.abs(top - panels[0][0]) < 40);
  return beside.reduce((sum, [, width]) => sum + width, 0) || holder.clientWidth;
}

// Vega would follow any `href`, even "null". One that is no web address may be the name of a page.
function linkOnlyToTheWeb(mark) {
  const update = mark.encode?.update;
  if (update?.href?.signal) {
    const target = `(${update.href.signal})`;
    update.target = { signal: target };
    update.href = { signal: `test(/^https?:/i, ${target}) ? ${target} : null` };
    delete update.cursor;
  }
  mark.marks?.forEach(linkOnlyToTheWeb);
  return mark;
}

function tipOnlyValues(view) {
  const tip = view.tooltip();
  const known = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== "null"));
  return view
    .tooltip((handler, event, item, value) =>
      tip(handler, event, item, value?.constructor === Object ? known(value) : value),
    )
    .runAsync();
}

// A column `NAME→` holds the addresses of the values of the column `NAME`.
function linkNames(place) {
  const addresses = new Map();
  for (const rows of Object.values(place.spec.datasets ?? {})) {
    for (const column of Object.keys(rows[0] ?? {}).filter((name) => name.endsWith("→"))) {
      for (const row of rows) if (row[column]) addresses.set(row[column.slice(0, -1)], row[column]);
    }
  }
  const mark = (element) => {
    const item = element.__data__;
    const isLabel = /label|title-text/.test(item?.mark?.role);
    const header = item?.mark?.role === "title-text" && item.mark.group.mark.group.datum?.series;
    const address = addresses.get(isLabel ? header || item.datum?.value : item?.target);
    if (address) element.dataset.page = address;
    else delete element.dataset.page;
    element.style.cursor = address || item?.href ? "pointer" : "";
  };
  place.querySelectorAll(":is(.role-axis-label, .role-title-text) text").forEach(mark);
  place.onpointerover = place.onpointerdown = ({ target }) => target.__data__ && mark(target);
}
