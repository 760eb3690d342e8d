"use strict";
// Text from skills reaches the page only as text nodes, never as markup.
const PAGE_SIZE = 25;
const byId = (id) => document.getElementById(id);
const legend = JSON.parse(byId("legend").textContent);
const skills = JSON.parse(byId("index").textContent).map(
  ([id, name, description, source, verdict, findings, worst, quality, rules], at) =>
    ({ at, id, name, description, source, verdict, findings, worst, quality, rules, words: null }),
);
const filters = { verdict: legend.verdicts, source: legend.sources, rule: legend.rules.map((rule) => rule.rule) };
const view = { ordered: skills, matches: skills, page: 0, sort: "verdict", reversed: false };
const number = (count) => count.toLocaleString("en-US");

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

const pill = (label) => element("span", `pill ${label}`, label);

function skillLink(skill) {
  const link = element("a", "id", skill.id);
  link.href = `#skill=${encodeURIComponent(skill.id)}`;
  return link;
}

function row(skill) {
  return element("tr", "",
    element("td", "fit", pill(legend.verdicts[skill.verdict])),
    element("td", "", skillLink(skill), element("p", "dim", skill.description)),
    element("td", "fit", skill.worst === null ? "" : pill(legend.severities[skill.worst])),
    element("td", "number", number(skill.findings)),
    element("td", "number", skill.quality ?? ""));
}

function showPage(page) {
  view.page = page;
  const first = page * PAGE_SIZE;
  const shown = view.matches.slice(first, first + PAGE_SIZE);
  byId("rows").replaceChildren(...shown.map(row));
  byId("count").textContent = shown.length
    ? `${number(first + 1)}–${number(first + shown.length)} of ${number(view.matches.length)}`
    : "No skill matches.";
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + PAGE_SIZE >= view.matches.length;
}

function filter() {
  const words = byId("query").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [verdict, source, rule] = Object.keys(filters).map((id) => (byId(id).value ? Number(byId(id).value) : null));
  const text = (skill) => (skill.words ??= `${skill.id} ${skill.name} ${skill.description}`.toLowerCase());
  view.matches = view.ordered.filter((skill) =>
    (verdict === null || skill.verdict === verdict) &&
    (source === null || skill.source === source) &&
    (rule === null || skill.rules.includes(rule)) &&
    words.every((word) => text(skill).includes(word)));
  showPage(0);
}

function sortBy(button) {
  const key = button.dataset.sort;
  view.reversed = view.sort === key ? !view.reversed : key === "findings";
  view.sort = key;
  const sign = view.reversed ? -1 : 1;
  view.ordered = skills.slice().sort((a, b) => sign * ((a[key] > b[key]) - (a[key] < b[key])));
  for (const header of document.querySelectorAll("[aria-sort]")) header.removeAttribute("aria-sort");
  button.parentNode.setAttribute("aria-sort", view.reversed ? "descending" : "ascending");
  filter();
}

async function detailsOf(skill) {
  const block = document.querySelectorAll("script.block")[Math.floor(skill.at / legend.blockSize)];
  const bytes = Uint8Array.from(atob(block.textContent), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).json())[skill.at % legend.blockSize];
}

function finding([rule, severity, place, message, excerpt, suppressed]) {
  const { rule: id, fix } = legend.rules[rule];
  return element("article", "",
    element("p", "", pill(legend.severities[severity]), " ", element("code", "", id), " ",
      element("code", "dim", place), suppressed ? element("span", "dim", " · suppressed") : ""),
    element("p", "", message),
    excerpt ? element("pre", "", excerpt) : "",
    fix ? element("p", "dim", fix) : "");
}

async function openSkill(skill) {
  const [facts, gaps, findings] = await detailsOf(skill);
  const close = element("button", "", "Close");
  close.onclick = () => byId("skill").close();
  const title = element("h2", "", pill(legend.verdicts[skill.verdict]), " ", skill.id);
  title.id = "skill-title";
  const nested = skills.filter((other) => other.id.startsWith(`${skill.id}/`)).slice(0, PAGE_SIZE);
  const cut = skill.findings > findings.length;
  byId("skill-body").replaceChildren(close, title,
    element("dl", "", ...facts.flatMap(([label, value]) => [element("dt", "", label), element("dd", "", value)])),
    ...gaps.map((gap) => element("p", "notice", `Not checked in full. ${gap}`)),
    ...nested.map((other) => element("p", "", "Holds ", pill(legend.verdicts[other.verdict]), " ", skillLink(other))),
    element("h3", "", `Findings: ${number(skill.findings)}`,
      element("span", "dim", cut ? `the worst ${findings.length} are shown; catalog show lists every one` : "")),
    ...findings.map(finding));
  if (!byId("skill").open) byId("skill").showModal();
}

// Links are `#skill=ID`, `#verdict=...`, `#source=...` and `#rule=...`, so they can be shared.
function follow() {
  const [key, value] = [...new URLSearchParams(location.hash.slice(1))][0] ?? [];
  if (key === "skill") {
    const skill = skills.find((candidate) => candidate.id === value);
    if (skill) openSkill(skill);
    return;
  }
  byId("skill").close();
  if (!Object.hasOwn(filters, key)) return;
  byId("query").value = "";
  for (const id of Object.keys(filters)) byId(id).value = id === key ? filters[id].indexOf(value) : "";
  filter();
  byId("skills").scrollIntoView();
  history.replaceState(null, "", "#skills");
}

for (const [id, labels] of Object.entries(filters)) {
  const options = labels.map((label, at) => new Option(label, at));
  if (id !== "verdict") options.sort((a, b) => a.text.localeCompare(b.text));
  for (const option of options) byId(id).append(option);
  byId(id).onchange = filter;
}
for (const button of document.querySelectorAll("[data-sort]")) button.onclick = () => sortBy(button);
byId("query").oninput = filter;
byId("previous").onclick = () => showPage(view.page - 1);
byId("next").onclick = () => showPage(view.page + 1);
byId("skill").onclick = (event) => event.target === byId("skill") && byId("skill").close();
// Without this, a second click on the same skill would change nothing.
byId("skill").onclose = () => location.hash.startsWith("#skill=") && history.replaceState(null, "", "#-");
addEventListener("hashchange", follow);
showPage(0);
follow();
