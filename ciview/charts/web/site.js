// One file shows every test, or every commit. What follows the `#` says whose rows to put in its places.
const shards = new Map();

function loadShard(file) {
  const load = (resolve, reject) => {
    const script = create("script", { src: file, onload: () => resolve(unpack(script.rows)), onerror: reject });
    document.head.append(script);
  };
  if (!shards.has(file)) shards.set(file, new Promise(load));
  return shards.get(file);
}

// A frame comes as `shards.py` wrote it: for each column, its distinct values and each row's rank among them.
function rowsOf(frame, number) {
  const rank = frame?.number.values.indexOf(number) + 1;
  if (!rank) return [];
  const columns = Object.entries(frame).filter(([name]) => name !== "number");
  return frame.number.ranks.flatMap((own, at) =>
    own === rank
      ? [Object.fromEntries(columns.map(([name, { values, ranks }]) => [name, values[ranks[at] - 1] ?? null]))]
      : [],
  );
}

function fill(place, rowsIn) {
  const [shell, nothing] = place.children;
  const frames = place.dataset.frames.split(" ").map(rowsIn);
  place.querySelector(".cv-chart")?.view?.finalize();
  place.replaceChildren(shell, nothing, (frames.some((rows) => rows.length) ? shell : nothing).content.cloneNode(true));
  const [rows] = frames,
    chart = place.querySelector(".cv-chart"),
    table = place.querySelector(".cv-table");
  if (chart) {
    chart.spec = JSON.parse(chart.querySelector("script").textContent);
    for (const [name, frame] of Object.entries(chart.spec.paged)) chart.spec.datasets[name] = rowsIn(frame);
    delete chart.spec.paged;
  } else if (table) {
    table.dataset.total = rows[0].total;
    table.querySelector("tbody").innerHTML = rows
      .map(({ total, ...cells }) => `<tr>${Object.values(cells).join("")}</tr>`)
      .join("");
  } else if (place.dataset.kind === "markup") {
    place.insertAdjacentHTML("beforeend", rows.map((row) => row.markup).join(""));
  }
}

function numberOf(index, name) {
  const exact = index.names.indexOf(name || index.default);
  const begun =
    index.kind === "commit" && name.length > 3
      ? index.names.filter((each) => each.startsWith(name) || each.includes(`-g${name}`))
      : [];
  return exact < 0 && begun.length === 1 ? index.names.indexOf(begun[0]) : exact;
}

function nameInAddress() {
  try {
    return decodeURIComponent(location.hash.slice(1));
  } catch {
    return location.hash.slice(1); // Typed by hand, with a bare `%`.
  }
}

async function showPage(index) {
  const height = history.state?.height ?? 0;
  const name = nameInAddress(),
    number = numberOf(index, name);
  const frames = number < 0 ? null : await loadShard(index.files[index.shards[number]]).catch(() => null);
  const similar = number < 0 && name ? search(await allPages(), name).slice(0, 10) : [];
  if (name !== nameInAddress()) return;
  const main = document.querySelector("main");
  document.getElementById("cv-missing")?.remove();
  main.hidden = !frames && Boolean(name || index.default);
  if (main.hidden) {
    const why =
      number < 0 ? `This site has no ${index.kind} “${name}”.` : "This page's file is missing from the folder pages/.";
    const links = similar.map((each) =>
      create("li", {}, create("a", { href: addressOf(each.kind, each.name) }, each.label)),
    );
    main.before(create("div", { id: "cv-missing" }, create("h1", {}, why), create("ul", {}, ...links)));
  } else {
    for (const place of main.querySelectorAll(".cv-paged")) fill(place, (frame) => rowsOf(frames?.[frame], number));
  }
  document.title =
    document.querySelector("h1")?.textContent + (main.querySelector(".cv-simulated") ? " (simulated data)" : "");
  returnTo(height);
}

// A page grows as its charts are drawn, so the browser's own return to where the reader was falls short.
async function returnTo(height) {
  const isDrawn = (chart) => !chart.clientWidth || (chart.drawnAt && !chart.drawing);
  const address = location.href;
  scrollTo(0, height);
  do await new Promise(requestAnimationFrame);
  while (![...document.querySelectorAll(".cv-chart")].every(isDrawn));
  if (height && address === location.href) scrollTo(0, height);
}

function startSite(place) {
  place.append(findAnything());
  history.scrollRestoration = "manual";
  for (const type of ["click", "scrollend"])
    addEventListener(type, () => history.replaceState({ height: scrollY }, ""), true);
  if (!document.getElementById("cv-pages") && history.state?.height) returnTo(history.state.height);
}

async function startPages(marker) {
  const index = await unpack(marker.dataset.index);
  addEventListener("hashchange", () => showPage(index));
  showPage(index);
}
