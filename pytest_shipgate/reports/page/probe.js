// Answers "what would another threshold give?" from anywhere on a plot, by mouse, finger or keyboard.
"use strict";

const FORMATS = {
  "": String,
  ":,": new Intl.NumberFormat("en").format,
  ":.4~p": new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 4 }).format,
};
const KEY_STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10 };

// The lines of the label that `.plot()` shows on hovering over a step.
function readingOf(template, values) {
  return template
    .replace("<extra></extra>", "")
    .replace(/%\{customdata\[(\d+)\]([^}]*)\}/g, (_, column, format) => FORMATS[format](values[column]))
    .split("<br>")
    .map((line) => line.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code)));
}

// How far along an axis a value lies, from 0 to 1.
function along({ type, range: [low, high] }, value) {
  return ((type === "log" ? Math.log10(value) : value) - low) / (high - low);
}

// A dot on the curve, or a line across a plot of scores.
class Cursor {
  constructor(element, { x, y }) {
    Object.assign(this, { element, x, y });
    this.mark = element.parentNode.appendChild(document.createElement("span"));
    this.mark.className = y ? "cursor dot" : "cursor";
  }

  get area() {
    return this.element.querySelector(".nsewdrag").getBoundingClientRect();
  }

  place(step) {
    const { xaxis, yaxis } = this.element.layout;
    return [along(xaxis, this.x[step]), this.y ? 1 - along(yaxis, this.y[step]) : 0];
  }

  // The step nearest to a pointer, or undefined where that is over the legend.
  nearest({ clientX, clientY }) {
    const { left, top, bottom, width, height } = this.area;
    if (clientY > bottom + 40) return undefined;
    const distances = this.x.map((_, step) => {
      const [x, y] = this.place(step);
      return Math.hypot(left + x * width - clientX, this.y ? top + y * height - clientY : 0);
    });
    return distances.indexOf(Math.min(...distances));
  }

  show(step) {
    const [area, frame, [x, y]] = [this.area, this.element.parentNode.getBoundingClientRect(), this.place(step)];
    this.mark.hidden = Math.min(x, y) < 0 || Math.max(x, y) > 1;
    this.mark.style.left = `${area.left - frame.left + x * area.width}px`;
    this.mark.style.top = `${area.top - frame.top + y * area.height}px`;
    if (!this.y) this.mark.style.height = `${area.height}px`;
  }
}

// The mouse only looks. A click, a finger or a key chooses a step, which stays, so that it can be copied.
function setUpProbe(pictures, drawn, fields) {
  const steps = filled(fields.columns, fields);
  const probed = drawn.filter(({ plot }) => plot.cursor);
  const cursors = probed.map(({ plot, element }) => new Cursor(element, filled(plot.cursor, fields)));
  const probe = document.getElementById("probe").content.firstElementChild.cloneNode(true);
  const [slider, output] = probe.querySelectorAll("input, output");
  // The slider runs with the scores' axis. It is its own inverse.
  const turned = (step) => (fields.score[0] > fields.score.at(-1) ? steps.length - 1 - step : step);
  let moved = false; // until then, the plots' own marks show the step

  function show(step = turned(slider.valueAsNumber)) {
    const lines = readingOf(fields.reading, steps[step]);
    output.replaceChildren(...lines.map((textContent) => Object.assign(document.createElement("span"), { textContent })));
    slider.setAttribute("aria-valuetext", lines.join("; "));
    pictures.classList.toggle("probed", moved || step !== fields.start);
    cursors.forEach((cursor) => cursor.show(step));
  }

  function choose(position) {
    slider.value = position;
    moved = true;
    show();
  }

  for (const cursor of cursors) {
    const { element } = cursor;
    const point = (event) => {
      const step = cursor.nearest(event);
      if (step === undefined || event.target.closest(".modebar")) return;
      event.buttons ? choose(turned(step)) : show(step);
    };
    element.addEventListener("pointermove", point);
    element.addEventListener("pointerdown", point);
    element.addEventListener("pointerleave", () => show());
    element.on("plotly_afterplot", () => show());
    element.tabIndex = 0;
    element.addEventListener("keydown", (event) => {
      if (!(event.key in KEY_STEPS) || event.altKey || event.metaKey) return;
      event.preventDefault();
      choose(slider.valueAsNumber + KEY_STEPS[event.key]);
    });
  }
  slider.addEventListener("input", () => choose(slider.value));
  Object.assign(slider, { max: steps.length - 1, value: turned(fields.start) });
  pictures.prepend(probe);
  show();
}
