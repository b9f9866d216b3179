// Draws a class's plots from plots.json. fields.py says how that names its data.
"use strict";

const { spec, fields: packedFields } = JSON.parse(document.getElementById("data").textContent);
const darkMode = matchMedia("(prefers-color-scheme: dark)");

// The buttons are listed, since Plotly's defaults include some that lead to its website.
const PLOT_CONFIG = {
  displaylogo: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
  responsive: true,
  showTips: false,
};
// The legend has room of its own, so that plots side by side are of one height.
const PLOT_FRAME = {
  margin: { l: 56, r: 12, t: 24, b: 152 },
  legend: { orientation: "h", x: 0, y: -0.22, yanchor: "top", font: { size: 11 } },
  showlegend: true,
};

class AbsentField extends Error {}

function filled(part, fields) {
  if (part.constructor === Object) {
    return Object.fromEntries(Object.entries(part).map(([key, value]) => [key, filled(value, fields)]));
  }
  // Plotly writes into what it is given, for instance an axis range on zooming.
  if (typeof part !== "string" || !part.startsWith("$")) return structuredClone(part);
  const columns = part.slice(1).split(",").map((name) => structuredClone(fields[name]));
  if (columns.includes(undefined)) throw new AbsentField(part);
  return columns.length === 1 ? columns[0] : columns[0].map((_, row) => columns.map((column) => column[row]));
}

function drawPlot(element, plot, classFields) {
  const fields = { ...spec.colours[darkMode.matches ? "dark" : "light"], ...classFields };
  const traces = plot.traces.flatMap(({ hover, ...trace }) => {
    try {
      return [filled({ ...trace, ...spec.hover[hover] }, fields)];
    } catch (error) {
      if (error instanceof AbsentField) return [];
      throw error;
    }
  });
  const axes = { xaxis: { ...spec.axis, ...plot.xaxis }, yaxis: { ...spec.axis, ...plot.yaxis } };
  return Plotly.react(element, traces, filled({ ...spec.layout, ...PLOT_FRAME, ...axes }, fields), PLOT_CONFIG);
}

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

async function loadPlotly() {
  if (document.readyState === "loading") {
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  }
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

async function drawPlots(container, index) {
  if (!packedFields[index]) return;
  const fields = await unpacked(packedFields[index]);
  await loadPlotly();
  if (!container.isConnected) return; // closed in the meantime
  // Every figure is placed before any is drawn, since each one narrows the others.
  const plots = spec.plots.filter((plot) => plot.needs in fields);
  const elements = plots.map((plot) => {
    const figure = container.appendChild(document.createElement("figure"));
    figure.appendChild(document.createElement("figcaption")).textContent = plot.title;
    const element = figure.appendChild(document.createElement("div"));
    element.className = "plot";
    return element;
  });
  await Promise.all(
    elements.map((element, position) => {
      redraws.set(element, () => drawPlot(element, plots[position], fields));
      return redraws.get(element)();
    }),
  );
}

function erasePlots(container) {
  for (const element of container.querySelectorAll(".plot")) {
    redraws.delete(element);
    Plotly.purge(element);
  }
}
