// The row under a class, with its messages, plots and tables.
"use strict";

const parsed = new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
let packedDetails;

async function unpacked(index) {
  await parsed;
  packedDetails ??= document.getElementById("details").textContent.split(" ");
  const bytes = Uint8Array.from(atob(packedDetails[index]), (character) => character.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

class Detail {
  constructor(row) {
    this.row = Object.assign(document.createElement("tr"), { className: "detail" });
    this.row.setAttribute("aria-busy", "true");
    const cell = Object.assign(this.row.insertCell(), { colSpan: row.cells.length });
    row.after(this.row);
    this.ready = this.fill(cell.appendChild(document.createElement("div")), row.dataset.index);
  }

  async fill(content, index) {
    const { html, fields } = await unpacked(index);
    content.innerHTML = html; // written and escaped by macros.html
    const drawn = await drawPlots(content.querySelector(".plots"), fields);
    if (drawn.length && "reading" in fields) setUpProbe(content.querySelector(".pictures"), drawn, fields);
    this.row.setAttribute("aria-busy", "false");
  }

  remove() {
    erasePlots(this.row);
    this.row.remove();
  }
}
