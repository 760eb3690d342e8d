"use strict";
// Text from skills reaches the page only as text nodes, never as markup.
// The address holds the whole view: every control changes the address, and `render` draws what it says.
const PAGE_SIZE = 25;
const FILTERS = ["verdict", "status", "source", "rule"];
const LIST_KEYS = ["q", ...FILTERS, "sort", "page"];
const SORTS = ["verdict", "id", "findings", "quality"];
const FIRST_RULE_LETTER = "0".charCodeAt(0);
const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en-US");

function remembered(compute) {
  const known = new Map();
  return (key) => known.get(key) ?? known.set(key, compute(key)).get(key);
}

const blocksOf = remembered((kind) => document.querySelectorAll(`script.${kind}`));

function unpack(block) {
  const packed = atob(block.textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < packed.length; at++) bytes[at] = packed.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

let legend;
let choices;
/** Columns, each with a value for every skill. A skill is its place in them. */
const skills = {};

async function load() {
  legend = JSON.parse(await unpack(blocksOf("legend")[0]));
  choices = { verdict: legend.verdicts, status: legend.statuses, source: legend.sources, rule: legend.rules.map((it) => it.rule) };
  const parts = await Promise.all([...blocksOf("index")].map(async (block) => JSON.parse(await unpack(block))));
  for (const column of ["id", "source", "verdict", "status", "findings", "worst", "quality", "rules", "text", "detail"]) {
    skills[column] = [].concat(...parts.map((part) => part[column]));
  }
}

const textBlock = remembered(async (block) => (await unpack(blocksOf("texts")[block])).split("\n"));

async function descriptionOf(skill) {
  const text = skills.text[skill];
  return (await textBlock(Math.floor(text / legend.textBlock)))[text % legend.textBlock].split("\t")[1];
}

const searchable = remembered(async () => {
  const texts = [];
  for (const block of blocksOf("texts")) texts.push(...(await unpack(block)).toLowerCase().split("\n"));
  return { texts, ids: skills.id.map((id) => id.toLowerCase()) };
});

/** `sort` is a column, after `-` if descending. */
const ordered = remembered((sort) => {
  const all = skills.id.map((_, skill) => skill);
  const [sign, column] = sort.startsWith("-") ? [-1, skills[sort.slice(1)]] : [1, skills[sort]];
  return sort === "verdict" ? all : all.sort((a, b) => sign * ((column[a] > column[b]) - (column[a] < column[b])));
});

const sortOf = (view) => (SORTS.includes(view.sort?.replace(/^-/, "")) ? view.sort : "verdict");

async function matching(view) {
  let matches = ordered(sortOf(view));
  for (const key of FILTERS.filter((key) => view[key])) {
    const wanted = choices[key].indexOf(view[key]);
    const letter = String.fromCharCode(FIRST_RULE_LETTER + wanted);
    matches = matches.filter(key === "rule" ? (skill) => skills.rules[skill].includes(letter) : (skill) => skills[key][skill] === wanted);
  }
  for (const word of (view.q ?? "").toLowerCase().split(/\s+/).filter(Boolean)) {
    const { texts, ids } = await searchable();
    matches = matches.filter((skill) => ids[skill].includes(word) || texts[skills.text[skill]].includes(word));
  }
  return matches;
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

const pill = (label) => (label ? element("span", `pill ${label}`, label === "open" ? "open alarm" : label) : "");
const verdictPill = (skill) => pill(legend.verdicts[skills.verdict[skill]]);

function skillLink(id) {
  const link = element("a", "id", id);
  link.href = `#skill=${encodeURIComponent(id)}`;
  return link;
}

function figure(label, value) {
  const cell = element("td", "number", value < 0 ? "" : number(value));
  cell.dataset.label = label;
  return cell;
}

async function row(skill) {
  return element("tr", "",
    element("td", "fit", verdictPill(skill)),
    element("td", "", skillLink(skills.id[skill]), " ", pill(legend.statuses[skills.status[skill]]),
      element("p", "dim", await descriptionOf(skill))),
    element("td", "fit", pill(legend.severities[skills.worst[skill]])),
    figure("findings", skills.findings[skill]),
    figure("quality", skills.quality[skill]));
}

function showControls(view) {
  if (byId("query").value !== (view.q ?? "")) byId("query").value = view.q ?? "";
  for (const key of FILTERS) byId(key).value = choices[key].includes(view[key]) ? view[key] : "";
  const unknown = FILTERS.filter((key) => view[key] && !choices[key].includes(view[key]));
  byId("unknown").hidden = !unknown.length;
  byId("unknown").textContent = unknown.map((key) => `No skill in this run has the ${key} “${view[key]}”.`).join(" ");
  byId("clear").disabled = !["q", ...FILTERS].some((key) => view[key]);
  for (const button of document.querySelectorAll("[data-sort]")) {
    const order = { [button.dataset.sort]: "ascending", [`-${button.dataset.sort}`]: "descending" }[sortOf(view)];
    button.parentNode.setAttribute("aria-sort", order ?? "none");
  }
}

let shownPage = 1;

/** Gives what draws it, so that a slow search cannot draw over a later one. */
async function prepareList(view) {
  const matches = await matching(view);
  const last = Math.max(1, Math.ceil(matches.length / PAGE_SIZE));
  const page = Math.min(Math.max(parseInt(view.page, 10) || 1, 1), last);
  const first = (page - 1) * PAGE_SIZE;
  const rows = await Promise.all(matches.slice(first, first + PAGE_SIZE).map(row));
  return () => {
    shownPage = page;
    byId("rows").replaceChildren(...rows);
    byId("count").textContent = rows.length
      ? `${number(first + 1)}–${number(first + rows.length)} of ${number(matches.length)}`
      : "No skill matches.";
    byId("previous").disabled = page === 1;
    byId("next").disabled = page === last;
  };
}

function finding([rule, severity, place, message, excerpt, suppressed, fingerprint]) {
  const { rule: id, fix } = legend.rules[rule];
  return element("article", "",
    element("p", "", pill(legend.severities[severity]), " ", element("code", "", id), " ",
      element("code", "dim", place), suppressed ? element("span", "dim", " · suppressed") : ""),
    element("p", "", message),
    excerpt ? element("pre", "", excerpt) : "",
    element("p", "dim", fix, " ", fingerprint ? element("code", "", fingerprint) : ""));
}

function alarm({ label, kind, age, reasons, lines, note, command }) {
  return element("article", "",
    element("p", "", pill(label), " ", element("b", "", kind), " ", reasons.join("; "), element("span", "dim", ` · ${age}`)),
    note ? element("p", "dim", note) : "",
    lines.length ? element("pre", "", lines.join("\n")) : "",
    command ? element("p", "", element("code", "command", command)) : "");
}

const heading = (title, aside = "") => element("h3", "", title, element("span", "dim", aside));
const section = (title, aside, parts) => (parts.length ? [heading(title, aside), ...parts] : []);

async function detailsOf(skill) {
  const [at, count] = [skills.detail[skill], skills.findings[skill]];
  if (at < 0) {
    const rules = [...skills.rules[skill]].map((letter) => legend.rules[letter.charCodeAt(0) - FIRST_RULE_LETTER]);
    return [heading(`Findings: ${number(count)}`, "too many skills to quote them here; catalog show does"),
      ...rules.map(({ rule, title }) => element("p", "", element("code", "", rule), " ", title))];
  }
  const block = JSON.parse(await unpack(blocksOf("details")[Math.floor(at / legend.detailBlock)]));
  const [[facts, alarms, family, lift], gaps, findings] = block[at % legend.detailBlock];
  const [familySize, relatives] = family ?? [0, []];
  return [
    ...section("Alarms", "", alarms.map(alarm)),
    element("dl", "", ...facts.flatMap(([label, value]) => [element("dt", "", label), element("dd", "", value)])),
    ...gaps.map((gap) => element("p", "notice", `Not checked in full. ${gap}`)),
    ...section("Family", `${number(familySize)} skills`,
      relatives.map(([id, role]) => element("p", "", skillLink(id), " ", element("span", "dim", role)))),
    ...section("Lift", "points gained with the skill", lift.map(([dimension, points, interval, decision]) =>
      element("p", "", `${dimension} `, element("b", "", points), element("span", "dim", interval === "none" ? " (no interval) " : ` (interval ${interval}) `), decision))),
    heading(`Findings: ${number(count)}`, count > findings.length ? `the worst ${findings.length} are shown; catalog show lists every one` : ""),
    ...findings.map(finding),
  ];
}

async function prepareDialog(id) {
  if (!id) return () => byId("skill").close();
  const skill = skills.id.indexOf(id);
  const title = element("h2", "", skill < 0 ? "" : verdictPill(skill), " ", id);
  title.id = "skill-title";
  const prefix = `${id}/`;
  const nested = ordered("verdict").filter((other) => skills.id[other].startsWith(prefix)).slice(0, PAGE_SIZE);
  const body = skill < 0
    ? [element("p", "notice", "This run has no such skill. It may have been moved or removed; catalog show gives its history.")]
    : [element("p", "", await descriptionOf(skill)), ...(await detailsOf(skill)),
      ...section("Holds", "", nested.map((other) => element("p", "", verdictPill(other), " ", skillLink(skills.id[other]))))];
  return () => {
    byId("skill-body").replaceChildren(title, ...body);
    if (!byId("skill").open) byId("skill").showModal();
    byId("close").focus();
  };
}

const viewOf = (hash) => Object.fromEntries(hash.includes("=") ? new URLSearchParams(hash.slice(1)) : []);
const listOf = (view) => JSON.stringify(LIST_KEYS.map((key) => view[key] ?? ""));
let drawnList = null;
let latestRender = 0;

function jumpTo(id) {
  const target = byId(id);
  if (!target?.matches("section")) return;
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

async function render(jump) {
  const [view, turn] = [viewOf(location.hash), ++latestRender];
  document.body.setAttribute("aria-busy", "true");
  showControls(view);
  // Rows that stay keep their focus, to which a closing dialog returns.
  const drawings = await Promise.all([listOf(view) === drawnList ? null : prepareList(view), prepareDialog(view.skill)]);
  if (turn !== latestRender) return;
  drawnList = listOf(view);
  for (const draw of drawings) draw?.();
  if (jump) jumpTo(jump);
  document.body.setAttribute("aria-busy", "false");
}

/** `step` says what made the history entry. A second one of the same step takes its place. */
function go(changes, { step = "", jump = "" } = {}) {
  const view = Object.entries({ ...viewOf(location.hash), ...changes }).filter(([, value]) => value);
  const hash = view.length ? `#${new URLSearchParams(view)}` : "";
  const isInDialog = Boolean(viewOf(location.hash).skill);
  const replaces = isInDialog || hash === location.hash || (step && history.state?.step === step);
  const state = isInDialog ? (changes.skill ? history.state : { step: "" }) : { step };
  history[replaces ? "replaceState" : "pushState"](state, "", hash || location.href.split("#")[0]);
  render(jump);
}

/** Closing undoes the opening, so it leaves no entry behind. */
function closeDialog() {
  if (history.state?.step === "dialog") history.back();
  else go({ skill: "" });
}

const NO_FILTERS = Object.fromEntries(["q", ...FILTERS, "page"].map((key) => [key, ""]));

function followLink(event) {
  const hash = event.target.closest("a[href^='#']")?.hash;
  if (!hash || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const view = viewOf(hash);
  if (view.skill) go(view, { step: "dialog" });
  else if (hash.includes("=")) go({ ...NO_FILTERS, ...view }, { jump: "skills" });
  else jumpTo(hash.slice(1));
}

/** An address that was typed, sent or reloaded leads to what it is about. */
function arrive() {
  const view = viewOf(location.hash);
  render(view.skill ? "" : LIST_KEYS.some((key) => view[key]) ? "skills" : location.hash.slice(1));
}

function listen() {
  for (const key of FILTERS) {
    const labels = choices[key].filter(Boolean);
    if (key === "source" || key === "rule") labels.sort();
    for (const label of labels) byId(key).append(new Option(label === "open" && key === "status" ? "open alarm" : label, label));
    byId(key).onchange = () => go({ [key]: byId(key).value, page: "" });
  }
  for (const button of document.querySelectorAll("[data-sort]")) {
    const key = button.dataset.sort;
    const [first, second] = key === "findings" ? [`-${key}`, key] : [key, `-${key}`];
    button.onclick = () => go({ sort: sortOf(viewOf(location.hash)) === first ? second : first, page: "" });
  }
  byId("query").oninput = () => go({ q: byId("query").value, page: "" }, { step: "typing" });
  byId("clear").onclick = () => (go(NO_FILTERS), byId("query").focus());
  byId("previous").onclick = () => go({ page: shownPage > 2 ? shownPage - 1 : "" }, { jump: "skills" });
  byId("next").onclick = () => go({ page: shownPage + 1 }, { jump: "skills" });
  byId("close").onclick = () => byId("skill").close();
  byId("skill").onclick = (event) => event.target === byId("skill") && byId("skill").close();
  byId("skill").onclose = () => !byId("skill").open && viewOf(location.hash).skill && closeDialog();
  document.addEventListener("click", followLink);
  addEventListener("popstate", () => (history.state || !location.hash ? render("") : arrive()));
}

load().then(listen).then(arrive);
