// Text from a log reaches the page only through textContent.
const byId = (id) => document.getElementById(id);
const escaped = (text) =>
  text.replace(/\r\n/g, "\n").replace(
    /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"),
  );
const digits = (number) => number.toLocaleString("en");

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.map((child) => (typeof child === "string" ? escaped(child) : child)));
  return node;
}

function drawVisibleCharts() {
  for (const chart of document.querySelectorAll(".chart")) {
    if (!chart.offsetWidth || chart.drawnAt === chart.offsetWidth) continue;
    chart.drawnAt = chart.offsetWidth;
    const { spec, rows } = JSON.parse(chart.nextElementSibling.textContent);
    // Vega logs a warning for a layer with no rows, so drop those layers.
    const layer = spec.layer.filter((each) => rows.some((row) => row.layer === each.description));
    const sized = { ...spec, layer, width: chart.offsetWidth, datasets: { rows } };
    vegaEmbed(chart, sized, { renderer: "svg", actions: false });
  }
}

function sortBy(header) {
  const table = header.closest("table");
  const descending = header.getAttribute("aria-sort") !== "descending";
  for (const each of table.tHead.rows[0].cells) each.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const order = (a, b) => {
    const [x, y] = [a, b].map((row) => row.cells[header.cellIndex]);
    const known = ("value" in y.dataset) - ("value" in x.dataset); // unknowns stay last
    const rising = "value" in x.dataset ? x.dataset.value - y.dataset.value : x.textContent.localeCompare(y.textContent);
    return known || (descending ? -rising : rising);
  };
  table.tBodies[0].append(...[...table.tBodies[0].rows].sort(order));
}

function passage([kind, text, count]) {
  if (kind === "loop") return [element("span", "loop", "the loop begins here")];
  if (kind === "gap") return [element("span", "gap", `… ${digits(count)} characters left out …`)];
  if (kind === "repeat") return [element("span", "repeat", text), element("span", "times", `× ${digits(count)}`)];
  return [text];
}

function opened(response) {
  const body = element("div", "opened", element("p", "muted", response.place));
  const add = (title, node) => body.append(element("h4", "", title), node);
  const text = (...children) => Object.assign(element("pre", "", ...children), { tabIndex: 0 });
  if (response.stale.length) {
    const cells = response.stale.map((share) => Object.assign(element("i", ""), { style: `opacity:${share}` }));
    const strip = Object.assign(element("div", "strip", ...cells), { role: "img", ariaLabel: "Repeated text" });
    add("Repeated text, from start to end", strip);
  }
  if (response.loop_text) {
    add(`What repeats, for about ${digits(response.loop_tokens ?? 0)} tokens`, text(response.loop_text));
  }
  for (const [name, passages] of Object.entries(response.texts)) {
    add(name[0].toUpperCase() + name.slice(1), text(...passages.flatMap(passage)));
  }
  if (response.gold) add("Gold answer", text(response.gold));
  return body;
}

function listed(response) {
  const kinds = [response.outcome, ...(response.looping ? ["looping"] : [])];
  const tokens = response.tokens === null ? "–" : (response.tokens_estimated ? "~" : "") + digits(response.tokens);
  const summary = element(
    "summary",
    "",
    element("b", "", response.run),
    element("span", "muted", response.item),
    element("span", "", ...kinds.map((kind) => element("span", `badge ${kind}`, kind.replace("_", " ")))),
    element("span", "stat", element("b", "", tokens), " tokens"),
  );
  const node = Object.assign(element("details", "response", summary), { id: `response-${response.position}` });
  const fill = () => {
    node.append(opened(response));
    const loop = node.querySelector(".loop");
    if (loop) loop.parentNode.scrollTop = loop.offsetTop - 90;
  };
  node.addEventListener("toggle", fill, { once: true });
  return { node, run: response.run, kinds };
}

const PAGE = 15;
const responses = JSON.parse(byId("response-views").textContent).map(listed);
const [runFilter, outcomeFilter] = [byId("run-filter"), byId("outcome-filter")];
let limit = PAGE;

function filter() {
  const matching = responses.filter(
    ({ run, kinds }) => [run, ""].includes(runFilter.value) && [...kinds, ""].includes(outcomeFilter.value),
  );
  byId("responses").replaceChildren(...matching.slice(0, limit).map(({ node }) => node));
  byId("more").hidden = matching.length <= limit;
  byId("matching").textContent = matching.length < responses.length ? `${matching.length} match.` : "";
}

function reveal(id) {
  const response = responses.find(({ node }) => node.id === id);
  if (!response) return;
  [runFilter.value, outcomeFilter.value] = [response.run, response.kinds.at(-1)];
  limit = Infinity;
  filter();
  response.node.open = true;
  response.node.scrollIntoView();
  response.node.firstChild.focus();
}

for (const [select, values] of [
  [runFilter, responses.map(({ run }) => run)],
  [outcomeFilter, responses.flatMap(({ kinds }) => kinds)],
]) {
  select.append(...[...new Set(values)].sort().map((value) => new Option(escaped(value), value)));
  select.addEventListener("change", () => ((limit = PAGE), filter()));
}
byId("more").addEventListener("click", () => ((limit += 4 * PAGE), filter()));
byId("picker")?.addEventListener("change", ({ target }) => {
  document.querySelectorAll(".panel").forEach((panel, place) => (panel.hidden = place !== target.selectedIndex));
  drawVisibleCharts();
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#response-']");
  if (link) event.preventDefault(), reveal(link.getAttribute("href").slice(1));
  if (event.target.matches("th button")) sortBy(event.target.parentNode);
});
addEventListener("resize", drawVisibleCharts);
filter();
drawVisibleCharts();
reveal(location.hash.slice(1));
