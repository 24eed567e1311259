// In JupyterLab a choice is written into the notebook's cell of parameters, and the notebook is run again.
const PYTHON_VALUE = String.raw`(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[^#\n])*?`;

const asPython = (text) =>
  text
    ? JSON.stringify(text).replace(
        /[\x7f-\x9f\u2028\u2029]/g,
        (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
      )
    : "None";

async function runWith(panel, values) {
  const cell = panel.content.widgets.find(({ model }) => model.getMetadata("tags")?.includes("parameters"))?.model
    .sharedModel;
  if (!cell) return;
  const literals = Object.entries(values).map(([name, value]) => [name, asPython(value)]);
  if ("commit" in values) literals.push(["pr", "0"]); // A pull request would overrule it.
  let source = cell.getSource();
  for (const [name, literal] of literals) {
    source = source.replace(
      new RegExp(`^(${name} *= *)${PYTHON_VALUE}( *#.*)?$`, "m"),
      (_, start, comment) => start + literal + (comment ?? ""),
    );
  }
  cell.setSource(source);
  await panel.sessionContext.ready;
  // The command "Run All Cells" would also scroll to the end.
  const codeCells = panel.content.widgets.filter(({ model }) => model.type === "code");
  await Promise.allSettled(codeCells.map((each) => each.constructor.execute(each, panel.sessionContext)));
}

async function openInLab(address) {
  const [, kind, name] = address.match(/^(\w+)\.html#(.*)/s);
  const from = jupyterapp.shell.currentWidget;
  await from.sessionContext.ready; // Its kernel is the one to ask for, and after a reload that is not known at once.
  const path = from.context.path.replace(/[^/]*$/, `${kind}.ipynb`);
  const panel = await jupyterapp.commands.execute("docmanager:open", {
    path,
    kernel: { name: from.sessionContext.session?.kernel?.name },
  });
  await panel.context.ready;
  panel.content.scrollToItem(0, "start").catch(() => {});
  // What was narrowed for another might hide this one.
  await runWith(panel, { since: "", until: "", branch: "", config: "", [kind]: decodeURIComponent(name) });
}

async function startControls(bar) {
  const panel = () => [...jupyterapp.shell.widgets("main")].find(({ node }) => node.contains(bar));
  const control = ({ name, value, options }) => {
    if (!name) return Object.assign(findAnything(), { className: "cv-search cv-wide" });
    const isPage = !options;
    const box = searchBox({
      label: name,
      value,
      placeholder: isPage ? "Type a part of its name" : ({ since: "default", until: "the newest run" }[name] ?? "all"),
      entries: async () =>
        isPage ? (await allPages()).filter(({ kind }) => kind === name) : options.map((option) => ({ name: option })),
      pick: (entry) => runWith(panel(), { [name]: entry.name }),
      takesAny: !isPage,
    });
    box.classList.toggle("cv-wide", isPage);
    box.prepend(create("label", {}, name));
    return box;
  };
  bar.append(...(await unpack(bar.dataset.boxes)).map(control));
  if (window.jupyterapp) return;
  for (const element of bar.querySelectorAll("input, button")) element.disabled = true;
  bar.append(
    create(
      "p",
      {},
      "These boxes and the links work in the JupyterLab that `ciview lab` starts. Here, edit the parameters above and run the cells.",
    ),
  );
}
