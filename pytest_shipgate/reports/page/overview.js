// Sorts and filters the overview, and opens a class under its row.
"use strict";

// Lower is better: the very name, its start, the start of a word, and anywhere. Infinity is no match.
function rankOf({ name, layer }, wanted) {
  const text = name.toLowerCase();
  if (!wanted || text === wanted || `${layer.toLowerCase()} / ${text}` === wanted) return 0;
  if (text.split(/[^\p{L}\p{N}]+/u).includes(wanted)) return 1;
  if (text.startsWith(wanted)) return 2;
  return wanted.split(/\s+/).every((word) => text.includes(word)) ? 3 : Infinity;
}

function setUpOverview(table) {
  const body = table.tBodies[0];
  const headings = [...table.tHead.rows[0].cells];
  const entries = [...body.rows].map((row, index) => ({ ...classes[index], row, name: row.cells[0].textContent }));
  const [filters, search, shown] = ["filters", "search", "shown"].map((id) => document.getElementById(id));
  const controls = { filter: search, show: document.getElementById("show"), layer: document.getElementById("layer") };
  const total = shown.value;
  let [state, order, typing] = [readAddress(), entries, false];

  // A descending order is the heading after a minus sign.
  function sorted() {
    const sign = state.sort.startsWith("-") ? -1 : 1;
    const heading = headings.find((cell) => cell.textContent.trim() === state.sort.replace(/^-/, ""));
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    if (!heading) return [...entries];
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const isText = "text" in heading.dataset;
    const compare = isText ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
    const keyOf = ({ row, values }) => (isText ? row.cells[heading.cellIndex].textContent || null : values[heading.cellIndex]);
    const keyed = entries.map((entry) => [keyOf(entry), entry]);
    // What is undefined is neither low nor high: it goes last both ways.
    keyed.sort(([a], [b]) => (a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b)));
    return keyed.map(([, entry]) => entry);
  }

  function arrange() {
    const wanted = state.filter.trim().toLowerCase();
    for (const entry of entries) {
      const chosen = (!state.show || entry.tags.includes(state.show)) && (!state.layer || entry.layer === state.layer);
      entry.rank = chosen ? rankOf(entry, wanted) : Infinity;
      entry.row.hidden = entry.rank === Infinity;
    }
    // An order that was asked for yields only to the very name.
    const worst = state.sort ? 1 : 3;
    const next = sorted().sort((a, b) => Math.min(a.rank, worst) - Math.min(b.rank, worst));
    if (next.some((entry, index) => entry !== order[index])) {
      body.replaceChildren();
      for (const { row, detail } of next) body.append(row, ...(detail ? [detail.row] : []));
    }
    order = next;
    const count = entries.filter(({ row }) => !row.hidden).length;
    shown.value = count === entries.length ? total : `${count.toLocaleString("en")} of ${total}`;
  }

  function render() {
    for (const [key, control] of Object.entries(controls)) {
      if (control.value !== state[key]) control.value = state[key];
      state[key] = control.value; // a link from another run may name a choice that this one lacks
      if (control.selectedIndex === -1) control.selectedIndex = 0;
    }
    arrange();
    for (const entry of entries) {
      const open = !entry.row.hidden && state.open.includes(entry.key);
      if (open === Boolean(entry.detail)) continue;
      entry.detail?.remove();
      entry.detail = open ? new Detail(entry.row) : undefined;
      entry.row.classList.toggle("open", open);
      entry.row.querySelector("button").setAttribute("aria-expanded", open);
    }
  }

  function change(changes, replace = false) {
    state = { ...state, ...changes };
    typing = "filter" in changes;
    render();
    writeAddress(state, { replace });
  }

  // Brings the class that was opened last into view, or else a table that has been narrowed.
  async function reveal() {
    const last = entries.find(({ key, detail }) => detail && key === state.open.at(-1));
    await Promise.all(entries.map(({ detail }) => detail?.ready));
    if (last) last.row.querySelector("button").focus({ preventScroll: true });
    if (last || SINGLE_KEYS.some((key) => state[key])) (last?.row ?? filters).scrollIntoView();
  }

  function follow() {
    [state, typing] = [readAddress(), false];
    render();
    reveal();
  }

  // Where the columns do not fit, each class becomes a card.
  function fit() {
    table.classList.remove("cards");
    table.classList.toggle("cards", table.offsetWidth > table.parentNode.clientWidth + 1);
  }

  body.addEventListener("click", (event) => {
    const row = event.target.closest("tr[data-index]");
    // A drag that selects a figure is not a wish to open the class.
    if (!row || !(event.target.closest("button") || getSelection().isCollapsed)) return;
    const { key, detail } = entries[row.dataset.index];
    change({ open: detail ? state.open.filter((other) => other !== key) : [...state.open, key] });
  });
  for (const heading of headings) {
    const name = heading.textContent.trim();
    table.style.setProperty(`--heading-${heading.cellIndex + 1}`, JSON.stringify(name));
    heading.addEventListener("click", () => {
      change({ sort: state.sort === name ? `-${name}` : name });
      if (filters.getBoundingClientRect().bottom < 0) filters.scrollIntoView();
    });
  }
  // One step back undoes a whole word.
  search.addEventListener("input", () => change({ filter: search.value }, typing));
  for (const key of ["show", "layer"]) controls[key].addEventListener("change", () => change({ [key]: controls[key].value }));
  addEventListener("popstate", follow);
  let width = innerWidth;
  addEventListener("resize", () => width !== (width = innerWidth) && fit());
  fit();
  if (location.hash) follow();
}

document.querySelectorAll("#overview").forEach(setUpOverview);

// On paper nothing can be unfolded.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("main > details:not([open])");
  folded.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});
