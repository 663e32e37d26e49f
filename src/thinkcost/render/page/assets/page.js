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

function showTooltip({ clientX, clientY }, fields) {
  const tip = byId("tooltip");
  tip.hidden = !fields;
  if (!fields) return;
  const line = ([name, value]) => element("p", "", element("span", "muted", `${name} `), String(value));
  tip.replaceChildren(...Object.entries(fields).map(line));
  const within = (at, size, room) => `${Math.max(4, at + size + 16 < room ? at + 12 : at - size - 12)}px`;
  tip.style.left = within(clientX, tip.offsetWidth, innerWidth);
  tip.style.top = within(clientY, tip.offsetHeight, innerHeight);
}

const drawings = [];

function drawVisibleCharts() {
  for (const chart of document.querySelectorAll(".chart")) {
    if (!chart.offsetWidth || chart.drawnAt === chart.offsetWidth) continue;
    chart.drawnAt = chart.offsetWidth;
    const { spec, rows } = JSON.parse(chart.nextElementSibling.textContent);
    // Vega logs a warning for a layer with no rows, so drop those layers.
    const layer = spec.layer.filter((each) => rows.some((row) => row.layer === each.description));
    const sized = { ...spec, layer, width: chart.offsetWidth, datasets: { rows } };
    const tooltip = (_handler, event, _item, value) => showTooltip(event, value);
    const showOnTap = ({ view }) => view.addEventListener("click", (event, item) => showTooltip(event, item?.tooltip));
    drawings.push(vegaEmbed(chart, sized, { renderer: "svg", actions: false, tooltip }).then(showOnTap));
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
  if (kind === "claim") return [element("span", text.includes("is reached") ? "claim reached" : "claim", text)];
  if (kind === "gap") return [element("span", "gap", `… ${digits(count)} characters left out …`)];
  if (kind === "repeat") return [element("span", "repeat", text), element("span", "times", `× ${digits(count)}`)];
  return [text];
}

function strip({ stale, claims, reached }) {
  const part = (tag, className, style) => Object.assign(element(tag, className), { style });
  const parts = [
    ...(reached === null ? [] : [part("b", "after_answer", `left:${100 * reached}%;right:0`)]),
    ...stale.map((share) => part("i", "", `opacity:${share}`)),
    ...claims.map((place) => part("b", "tick", `left:${100 * place}%`)),
  ];
  const keys = { claim: claims.length, after_answer: reached !== null, looping: stale.some(Boolean) };
  const legend = Object.keys(keys).filter((key) => keys[key]);
  const label = (key) => element("li", key, key === "looping" ? "repeated" : key.replace("_", " "));
  if (!legend.length) return [];
  return [
    element("h4", "", "From start to end"),
    Object.assign(element("div", "strip", ...parts), { role: "img", ariaLabel: "Claims and repeated text" }),
    element("ul", "legend", ...legend.map(label)),
  ];
}

function opened(response) {
  const body = element("div", "opened", element("p", "muted", response.place), ...strip(response));
  const add = (title, node) => body.append(element("h4", "", title), node);
  const text = (...children) => Object.assign(element("pre", "", ...children), { tabIndex: 0 });
  const { prompt, ...written } = response.texts;
  if (response.loop_text) {
    add(`What repeats, for about ${digits(response.loop_tokens ?? 0)} tokens`, text(response.loop_text));
  }
  for (const [name, passages] of Object.entries(written)) {
    add(name[0].toUpperCase() + name.slice(1), text(...passages.flatMap(passage)));
    body.lastChild.className = "written";
  }
  if (response.gold) add("Gold answer", text(response.gold));
  if (prompt) add("Prompt", text(...prompt.flatMap(passage)));
  if (!Object.keys(response.texts).length) body.append(element("p", "muted", "This page does not hold its text."));
  return body;
}

// To the loop, or else to where the answer is reached, or else to the end.
function scrollToWhatMatters(body) {
  const mark = body.querySelector(".loop") ?? body.querySelector(".reached");
  for (const text of body.querySelectorAll(".written")) {
    text.scrollTop = text.contains(mark) ? mark.offsetTop - 90 : text.scrollHeight;
  }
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
  const node = element("details", "response", summary);
  node.addEventListener("toggle", () => scrollToWhatMatters(node.appendChild(opened(response))), { once: true });
  return { ...response, node, kinds };
}

const PAGE = 15;
const responses = JSON.parse(byId("response-views").textContent).map(listed);
const [picker, ...filters] = ["picker", "run-filter", "outcome-filter", "item-filter"].map(byId);
let limit = PAGE;

// The address holds the picked run and the responses to show, so Back, reload and a copied link all work.
const state = () => new URLSearchParams(location.hash.slice(1));

function remember(name, value, how) {
  const changed = state();
  value ? changed.set(name, value) : changed.delete(name);
  history[how](null, "", `${location.href.split("#")[0]}#${changed}`);
}

function list() {
  const [run, outcome, item] = filters.map(({ value }) => value);
  const positions = state().get("show")?.split(",") ?? [];
  const linked = positions.flatMap((position) => responses.filter((each) => `${each.position}` === position));
  const fits = (each) =>
    [each.run, ""].includes(run) && [...each.kinds, ""].includes(outcome) && each.item.toLowerCase().includes(item.toLowerCase());
  const matching = linked.length ? linked : responses.filter(fits);
  byId("responses").replaceChildren(...matching.slice(0, limit).map(({ node }) => node));
  byId("responses").classList.toggle("pair", linked.length > 1);
  byId("more").hidden = matching.length <= limit && !linked.length;
  byId("matching").textContent = matching.length < responses.length ? `${matching.length} of ${responses.length} match.` : "";
  return linked.map(({ node }) => node);
}

function follow() {
  if (picker) {
    picker.selectedIndex = Math.max(0, [...picker.options].findIndex(({ value }) => value === state().get("run")));
    document.querySelectorAll(".panel").forEach((panel, place) => (panel.hidden = place !== picker.selectedIndex));
  }
  drawVisibleCharts();
  const linked = list();
  for (const node of linked) node.open = true;
  return linked;
}

async function goTo([node]) {
  // The charts above it and its own text must first take their room.
  await Promise.all(drawings);
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  node?.scrollIntoView();
  node?.firstChild.focus({ preventScroll: true });
}

function listAfresh(most) {
  limit = most;
  remember("show", "", "replaceState");
  list();
}

for (const [select, values] of [
  [filters[0], responses.map(({ run }) => run)],
  [filters[1], responses.flatMap(({ kinds }) => kinds)],
]) {
  select.append(...[...new Set(values)].sort().map((value) => new Option(escaped(value), value)));
}
for (const each of filters) each.addEventListener("input", () => listAfresh(PAGE));
byId("more").addEventListener("click", () => {
  const next = state().has("show") ? 0 : limit;
  listAfresh(next + 4 * PAGE);
  byId("responses").children[next]?.firstChild.focus();
});
picker?.addEventListener("change", () => (remember("run", picker.value, "replaceState"), follow()));
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#show=']");
  if (link) {
    event.preventDefault(); // in a notebook's frame, a link would load the notebook
    remember("show", link.getAttribute("href").split("=")[1], "pushState");
    goTo(follow());
  }
  if (event.target.matches("th button")) sortBy(event.target.parentNode);
});
addEventListener("popstate", follow);
addEventListener("resize", drawVisibleCharts);
addEventListener("scroll", (event) => showTooltip(event, null));
goTo(follow());
