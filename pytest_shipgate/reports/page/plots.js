// Draws a class's plots from plots.json. plots.py says how that names its data.
"use strict";

const { spec, classes } = JSON.parse(document.getElementById("data").textContent);
const darkMode = matchMedia("screen and (prefers-color-scheme: dark)");
const byFinger = matchMedia("(pointer: coarse)").matches;

// The buttons are listed, since Plotly's defaults include some that lead to its website.
const PLOT_CONFIG = {
  displaylogo: false,
  displayModeBar: byFinger ? false : "hover",
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
  responsive: true,
  showTips: false,
};
const PLOT_FRAME = {
  // The legend has room of its own, so that plots side by side are of one height.
  margin: { l: 56, r: 16, t: 24, b: 152 },
  legend: { orientation: "h", x: 0, y: -0.24, yanchor: "top", font: { size: 11 } },
  showlegend: true,
  hoverdistance: 12,
  // A finger scrolls the page, or moves the probe.
  dragmode: byFinger ? false : "zoom",
};
// The probe reads the curves, so only marks and bars have labels of their own.
const HOVERS = { ...spec.hover, curve: spec.hover.none };

class AbsentField extends Error {}

function filled(part, fields) {
  if (part?.constructor === Object) {
    return Object.fromEntries(Object.entries(part).map(([key, value]) => [key, filled(value, fields)]));
  }
  // Plotly writes into what it is given, for instance an axis range on zooming.
  if (typeof part !== "string" || !part.startsWith("$")) return structuredClone(part);
  const columns = part.slice(1).split(",").map((name) => filled(fields[name], fields));
  if (columns.includes(undefined)) throw new AbsentField(part);
  return columns.length === 1 ? columns[0] : columns[0].map((_, row) => columns.map((column) => column[row]));
}

function drawPlot(element, plot, classFields) {
  const fields = { ...spec.colours[darkMode.matches ? "dark" : "light"], ...classFields };
  const traces = plot.traces.flatMap(({ hover, ...trace }) => {
    try {
      return [filled({ ...trace, ...HOVERS[hover] }, fields)];
    } catch (error) {
      if (error instanceof AbsentField) return [];
      throw error;
    }
  });
  const layout = filled({ ...spec.layout, ...PLOT_FRAME }, fields);
  for (const name of ["xaxis", "yaxis"]) {
    const axis = { ...filled(spec.axis, fields), ...filled(plot[name], fields) };
    layout[name] = { ...axis, title: { ...axis.title, standoff: 6 } };
  }
  return Plotly.react(element, traces, layout, PLOT_CONFIG);
}

async function loadPlotly() {
  if (window.Plotly) return;
  // Running Plotly stalls the page, so the class's text is painted first.
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  if (window.Plotly) return;
  const script = document.createElement("script");
  script.textContent = document.getElementById("plotly").textContent;
  document.head.append(script);
}

const redraws = new Map();
darkMode.addEventListener("change", () => redraws.forEach((redraw) => redraw()));

// Plotly draws at the screen's size. With a view box, the page can scale that to paper.
addEventListener("beforeprint", () => {
  for (const svg of document.querySelectorAll(".main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  }
});
addEventListener("afterprint", () => {
  document.querySelectorAll(".main-svg").forEach((svg) => svg.removeAttribute("viewBox"));
});

// Resolves to each plot's description and element.
async function drawPlots(container, fields) {
  const plots = spec.plots.filter((plot) => plot.needs in fields);
  if (plots.length) await loadPlotly();
  if (!container.isConnected) return []; // closed in the meantime
  // Every figure is placed before any is drawn, since each one narrows the others.
  const drawn = plots.map((plot) => {
    const figure = container.appendChild(document.createElement("figure"));
    figure.appendChild(document.createElement("figcaption")).textContent = filled(plot.title, fields);
    const element = figure.appendChild(document.createElement("div"));
    element.className = "plot";
    redraws.set(element, () => drawPlot(element, plot, fields));
    return { plot, element };
  });
  await Promise.all(drawn.map(({ element }) => redraws.get(element)()));
  return container.isConnected ? drawn : [];
}

function erasePlots(container) {
  for (const element of container.querySelectorAll(".plot")) {
    redraws.delete(element);
    Plotly.purge(element);
  }
}
