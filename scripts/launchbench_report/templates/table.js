const body = document.querySelector("tbody");
const rows = [...body.rows];
const headings = [...document.querySelectorAll("th")];
const filter = document.getElementById("filter");
const collator = new Intl.Collator("en", { numeric: true });

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const text = row.textContent.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  document.getElementById("shown").value = `${rows.filter((row) => !row.hidden).length} shown`;
}

// Rows with no time stay last in either direction.
function order(a, b, direction) {
  if (!("value" in a.dataset)) return direction * collator.compare(a.textContent, b.textContent);
  const [x, y] = [Number(a.dataset.value), Number(b.dataset.value)];
  return Number.isNaN(x) - Number.isNaN(y) || direction * (x - y) || 0;
}

function sortBy(heading, column) {
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  rows.sort((a, b) => order(a.cells[column], b.cells[column], direction));
  body.replaceChildren(...rows);
}

filter.addEventListener("input", applyFilter);
headings.forEach((heading, column) => {
  heading.addEventListener("click", () => sortBy(heading, column));
});
applyFilter();
