// Sorts and filters the overview, and opens a class under its row.
"use strict";

function setUpOverview(table) {
  const body = table.tBodies[0];
  const headings = [...table.tHead.rows[0].cells];
  const rows = [...body.rows];
  const details = new Map();
  const [search, status, shown] = ["search", "status", "shown"].map((id) => document.getElementById(id));
  const total = shown.value;

  async function open(row) {
    const detail = document.createElement("tr");
    detail.className = "detail";
    const cell = detail.insertCell();
    cell.colSpan = headings.length;
    const content = document.getElementById(`class-${row.dataset.index}`).content.cloneNode(true);
    cell.appendChild(document.createElement("div")).append(content);
    details.set(row, detail);
    row.after(detail);
    detail.setAttribute("aria-busy", "true");
    await drawPlots(detail.querySelector(".plots"), row.dataset.index);
    detail.setAttribute("aria-busy", "false");
  }

  function close(row) {
    erasePlots(details.get(row));
    details.get(row).remove();
    details.delete(row);
  }

  function toggle(row) {
    const opening = row.classList.toggle("open");
    row.querySelector("button").setAttribute("aria-expanded", opening);
    (opening ? open : close)(row);
  }

  function sort(heading) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const isText = "text" in heading.dataset;
    const compare = isText ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
    const keyed = rows.map((row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, key: isText ? cell.textContent.trim() : cell.dataset.key };
    });
    // What is undefined is neither low nor high: it goes last both ways.
    keyed.sort((a, b) => (a.key && b.key ? sign * compare(a.key, b.key) : !a.key - !b.key));
    body.replaceChildren();
    for (const { row } of keyed) {
      body.append(row);
      if (details.has(row)) body.append(details.get(row));
    }
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    const searched = headings.filter((heading) => "text" in heading.dataset).map((heading) => heading.cellIndex);
    for (const row of rows) {
      const text = searched.map((column) => row.cells[column].textContent).join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word)) || !["", row.dataset.status].includes(status.value);
      if (row.hidden && details.has(row)) toggle(row);
    }
    const count = rows.filter((row) => !row.hidden).length;
    shown.value = count === rows.length ? total : `${count.toLocaleString("en")} of ${total}`;
  }

  body.addEventListener("click", (event) => {
    const row = event.target.closest("tr[data-index]");
    // A drag that selects a figure is not a wish to open the class.
    if (row && (event.target.closest("button") || getSelection().isCollapsed)) toggle(row);
  });
  headings.forEach((heading) => heading.addEventListener("click", () => sort(heading)));
  search.addEventListener("input", filter);
  status.addEventListener("change", filter);
}

document.querySelectorAll("#overview").forEach(setUpOverview);
