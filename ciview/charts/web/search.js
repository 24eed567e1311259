// A box that searches as one types: for any page, or for the value of a parameter.
const LISTED = 30;

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function create(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const addressOf = (kind, name) => `${kind}.html#${encodeURIComponent(name)}`;

// Everything that has a page. The notebook or the site sets `civiewNames`.
let directory = {};
function allPages() {
  if (directory.packed !== window.civiewNames) {
    const entry = ([kind, name, words, aliases]) => ({
      kind,
      name,
      words,
      aliases,
      label: kind === "cluster" ? words : name.replace(/^([0-9a-f]{8})[0-9a-f]{32,}$/, "$1"),
      aside: { cluster: kind, test: words }[kind] ?? [kind, words].filter(Boolean).join(" · "),
    });
    directory = { packed: window.civiewNames, entries: unpack(window.civiewNames).then((all) => all.map(entry)) };
  }
  return directory.entries ?? [];
}

// Those that hold every word: first the very name or pull request, and then as they stand, the most pressing first.
function search(entries, query) {
  const typed = query.trim().toLowerCase();
  const words = typed.split(/\s+/);
  const number = typed.match(/^#?(\d+)$/)?.[1];
  const request = new RegExp(`#${number}\\b`);
  const matches = (entry) => {
    entry.text ??= `${entry.name} ${entry.words ?? ""} ${entry.aliases ?? ""}`.toLowerCase();
    // Digits within a hash, or within a longer number, are not the pull request.
    if (number && entry.kind === "commit")
      return request.test(entry.words) || (typed.length > 5 && entry.name.startsWith(typed));
    return words.every((word) => entry.text.includes(word));
  };
  const found = entries.filter(matches);
  const isExact = (entry) => entry.name.toLowerCase() === typed || (number && entry.words?.search(request) === 0);
  return [...found.filter(isExact), ...found.filter((entry) => !isExact(entry))];
}

// With `takesAny`, Enter picks what was typed, such as a date or a name with a `*`, unless an option is selected.
function searchBox({ label, placeholder = "", value = "", entries, pick, takesAny = false }) {
  const input = create("input", {
    value,
    placeholder,
    title: value,
    role: "combobox",
    ariaLabel: label,
    ariaExpanded: "false",
    autocomplete: "off",
    spellcheck: false,
  });
  // A popover is above all else, so no cell of a notebook can clip it.
  const list = create("div", { className: "cv-found", role: "listbox", popover: "manual" });
  const box = create("div", { className: "cv-search" }, input, list);
  let found = [],
    selected = -1,
    listing;

  const close = () => list.isConnected && (input.ariaExpanded = list.togglePopover(false));
  const choose = (entry) => {
    input.blur();
    pick(entry);
  };
  const select = (at) => {
    selected = at;
    [...list.children].forEach((option, own) => (option.ariaSelected = own === at));
    list.children[at]?.scrollIntoView({ block: "nearest" });
  };
  const open = async () => {
    const query = input.value === value ? "" : input.value;
    const matches = search(await entries(), query);
    found = matches.slice(0, LISTED);
    selected = takesAny || !query ? -1 : 0;
    if (document.activeElement !== input) return;
    list.replaceChildren(
      ...found.map((entry) =>
        create(
          "div",
          { role: "option", onclick: () => choose(entry) },
          entry.label ?? entry.name,
          create("small", {}, entry.aside ?? ""),
        ),
      ),
    );
    if (matches.length > LISTED)
      list.append(
        create("div", { className: "cv-quiet" }, `${LISTED} of ${figure(matches.length)}. Type more to narrow them.`),
      );
    if (!matches.length)
      list.append(
        create("div", { className: "cv-quiet" }, takesAny ? "Enter takes what you type." : "Nothing matches."),
      );
    const { left, bottom, width } = input.getBoundingClientRect();
    const wide = Math.min(Math.max(width, takesAny ? 260 : 640), innerWidth - 16);
    Object.assign(list.style, {
      top: `${bottom + 4}px`,
      left: `${Math.min(left, innerWidth - wide - 8)}px`,
      width: `${wide}px`,
    });
    input.ariaExpanded = list.togglePopover(true);
    select(selected);
  };

  input.onfocus = () => (input.select(), (listing = open()));
  input.oninput = () => (listing = open());
  input.onblur = () => (close(), (input.value = value));
  list.onmousedown = (event) => event.preventDefault();
  input.onkeydown = async (event) => {
    event.stopPropagation();
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) (event.preventDefault(), select(Math.max(0, Math.min(found.length - 1, selected + step))));
    if (event.key === "Escape") input.blur();
    if (event.key !== "Enter") return;
    const typed = input.value.trim();
    await listing;
    if (found[selected]) choose(found[selected]);
    else if (takesAny || !typed) choose({ name: typed });
  };
  if (value) box.append(create("button", { ariaLabel: `Clear ${label}`, onclick: () => pick({ name: "" }) }, "×"));
  return box;
}

const findAnything = () =>
  searchBox({
    label: "Find anything",
    placeholder: "Find a test, job, commit, cluster or benchmark",
    entries: allPages,
    pick: ({ kind, name }) => name && openPage(addressOf(kind, name)),
  });
