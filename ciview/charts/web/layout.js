// A chart is laid out again for the width that it has. Shrinking its picture would shrink its words.
const NARROW = 600;

const isDiscrete = (channel) => channel?.field && ["nominal", "ordinal"].includes(channel.type);
const isFaceted = (spec) => spec.facet || ["facet", "row", "column"].some((name) => spec.encoding?.[name]);
const panelsOf = (spec) => spec.hconcat ?? spec.vconcat ?? spec.concat ?? (spec.spec ? [spec.spec] : []);

// `shrink` is the share of their width that panels keep, once it is known how much their labels take.
function laidOut(original, width, shrink) {
  const { datasets, ...rest } = original;
  const spec = structuredClone(rest);
  const narrow = width < NARROW;
  if (narrow) forPhone(spec, width);
  if (!panelsOf(spec).length && !isFaceted(spec) && (spec.width ?? Infinity) > width) {
    Object.assign(spec, { width, autosize: { type: "fit-x", contains: "padding" } });
  } else {
    resize(spec, (usual) => Math.floor((narrow ? width - 50 : usual) * shrink));
  }
  eachView(spec, ({ mark }) => {
    if (typeof mark?.width === "number") mark.width = Math.max(1, mark.width * Math.min(1, width / WIDTH));
  });
  return { ...spec, datasets: structuredClone(datasets) };
}

function eachView(spec, visit) {
  visit(spec);
  for (const inner of [...panelsOf(spec), ...(spec.layer ?? [])]) eachView(inner, visit);
}

function resize(spec, to) {
  if (panelsOf(spec).length) panelsOf(spec).forEach((panel) => resize(panel, to));
  else if (typeof spec.width !== "object") spec.width = to(spec.width ?? 600);
}

// Panels go one under another, and a row's name goes above the row.
function forPhone(spec, width) {
  const above = { labelAlign: "left", labelBaseline: "bottom", labelPadding: 0, labelOffset: -9, maxExtent: 0 };
  const letters = Math.floor(width / 6.6);
  const labelExpr = `length(datum.label) > ${letters} ? '…' + slice(datum.label, ${1 - letters}) : datum.label`;
  const config = (spec.config ??= {});
  config.axisYDiscrete = { ...config.axisYDiscrete, ...above, labelLimit: width - 24, labelExpr };
  config.axisX = { ...config.axisX, titleLimit: width - 24 };
  config.legend = { ...config.legend, columns: 2, labelLimit: width / 2 - 44 };
  config.view = { ...config.view, step: 36 };
  eachView(spec, (view) => {
    if (view.hconcat) [view.vconcat, view.hconcat] = [view.hconcat];
    if (view.columns || view.concat) view.columns = 1;
    if (view.facet?.header) view.facet.header.labelLimit = width - 50;
    if (view.height?.step) view.height = { step: 36 };
    const y = view.encoding?.y;
    if (!isDiscrete(y)) return;
    y.axis = { ...y.axis, labelLimit: width - 24, grid: false };
    if (["rect", "bar"].includes(view.mark?.type ?? view.mark))
      y.scale = { ...y.scale, paddingInner: 0.55, paddingOuter: 0.4 };
  });
  for (const key of Object.keys(spec)) if (spec[key] === undefined) delete spec[key];
}
