"use strict";

const PAGE = 50;
const byId = (id) => document.getElementById(id);

/** Strings among the children become text nodes. Nothing here is ever parsed as HTML. */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

/** Its contents are made when it first opens, since a graph can be large and can have cycles. */
function fold(label, contents, open = false) {
  const inside = make("div", "inside");
  const details = make("details", "", make("summary", "", ...label), inside);
  let filled = false;
  details.addEventListener("toggle", async () => {
    if (filled) return;
    filled = true;
    for (const part of await contents()) if (part) inside.append(part);
  });
  details.open = open;
  return details;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const time = (seconds) => (seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`);
const badge = (outcome) => make("span", outcome, outcome.replace("_", " "));
const aside = (...facts) => make("small", "", facts.filter(Boolean).join(" · "));
const note = (text) => text && make("p", "note", text);

const blocks = [...document.querySelectorAll("script[data-run]")];
const runs = blocks.map((block) => block.dataset.run);

/** For each problem, its row in each run; a run that lacks it has none. */
const problems = (() => {
  const joined = new Map();
  blocks.forEach((block, run) => {
    let header = "";
    for (const row of JSON.parse(block.textContent)) {
      header = row.header = row.header ?? header;
      if (!joined.has(row.key)) joined.set(row.key, { first: row, rows: runs.map(() => null) });
      joined.get(row.key).rows[run] = row;
    }
  });
  return [...joined.values()];
})();

// Traces

async function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

function showNode(nodes, index, onProof) {
  const node = nodes[index];
  const edges = node.edges ?? [];
  const best = edges[node.best];
  const worked = edges.filter((edge) => !edge.failure && edge !== best);
  const failed = edges.filter((edge) => edge.failure);
  const show = (edge) => showEdge(nodes, edge, false);
  return [
    node.goals ? make("pre", "goal", node.goals.join("\n\n")) : note("A state that was not expanded, or is left out."),
    best && showEdge(nodes, best, onProof),
    ...(best && worked.length ? [fold([`${counted(worked.length, "other tactic")} that ran`], () => worked.map(show))] : worked.map(show)),
    failed.length && fold([make("span", "failed", `${counted(failed.length, "tactic")} that failed`)], () => failed.map(show)),
  ];
}

function showEdge(nodes, edge, onProof) {
  const children = edge.children ?? [];
  const holds = !edge.failure && children.every((child) => nodes[child].best !== undefined);
  const result = edge.failure ?? (children.length ? counted(children.length, "state") : "closes");
  const label = [
    make("code", edge.failure ? "failed" : holds ? "proved" : "", edge.tactic),
    aside(result, `log p ${edge.logp.toFixed(2)}`, time(edge.seconds)),
  ];
  if (!children.length && !edge.message) return make("div", "leaf", ...label);
  const below = () => [note(edge.message), ...children.flatMap((child) => showNode(nodes, child, onProof))];
  return fold(label, below, onProof);
}

function showSample(sample) {
  const label = ["Whole proof: ", badge(sample.outcome), aside(time(sample.seconds))];
  return fold(label, () => [make("pre", "", sample.proof), note(sample.detail)]);
}

function showSubgoal(subgoal) {
  const label = [
    badge(subgoal.status ?? "pending"),
    " ",
    make("code", "", subgoal.statement),
    aside(subgoal.recalled && "from the cache", subgoal.detail, subgoal.seconds && time(subgoal.seconds)),
  ];
  return subgoal.proof ? fold(label, () => [make("pre", "", subgoal.proof)]) : make("div", "leaf", ...label);
}

function showPlanning({ plans, sketch }) {
  const accepted = plans.filter((plan) => !plan.rejection);
  const showPlan = (plan) => {
    const number = accepted.indexOf(plan);
    const label = [
      plan.rejection ? make("span", "rejected", "Rejected plan") : number ? `Replan ${number}` : "Plan",
      aside(
        plan.source,
        plan.closes !== undefined && (plan.closes ? "would close the goal" : "did not close the goal"),
        plan.prompt_tokens && counted(plan.prompt_tokens, "prompt token"),
        plan.completion_tokens && counted(plan.completion_tokens, "completion token"),
      ),
    ];
    return fold(label, () => [note(plan.rejection), ...(plan.subgoals ?? []).map(showSubgoal)], plan === accepted.at(-1));
  };
  return [...plans.map(showPlan), sketch && fold(["Sketch, which is not a proof"], () => [make("pre", "sketch", sketch)], true)];
}

async function showTrace(attempt) {
  if (attempt.trace === undefined) return [];
  if (attempt.trace === null) return [note("The page has no room for this search. The run has it.")];
  const trace = await inflate(attempt.trace);
  return [
    ...(trace.planning ? showPlanning(trace.planning) : []),
    ...(trace.samples ?? []).map(showSample),
    ...(trace.nodes ? showNode(trace.nodes, 0, true) : []),
    attempt.omitted && note(`${counted(attempt.omitted, "more step")} had no room on the page. The run has them.`),
  ];
}

// One problem

function showAttempt(attempt, place) {
  const label = [
    `Pass ${attempt.pass}: `,
    badge(attempt.outcome),
    aside(
      attempt.strategy,
      attempt.expansions && counted(attempt.expansions, "expansion"),
      attempt.tokens && counted(attempt.tokens, "token"),
      time(attempt.seconds),
    ),
  ];
  return fold(label, async () => [note(attempt.detail), ...(await showTrace(attempt))], place === 0);
}

function showSide(row, run) {
  const unlisted = row.made - row.attempts.length;
  return make(
    "div",
    "",
    runs.length > 1 && make("h3", "", runs[run]),
    row.proof && make("pre", "proof", row.claim + row.proof),
    ...row.attempts.map(showAttempt),
    unlisted && note(`And ${counted(unlisted, "more attempt")}.`),
  );
}

function showDetail({ first, rows }) {
  const cell = make(
    "td",
    "",
    note(first.informal),
    first.header && fold(["Header"], () => [make("pre", "", first.header)]),
    first.statement && !rows.some((row) => row?.claim === first.statement) && make("pre", "statement", first.statement),
    make("div", "sides", ...rows.map((row, run) => row && showSide(row, run))),
  );
  cell.colSpan = runs.length + 1;
  return make("tr", "detail", cell);
}

function showCell(row) {
  if (!row) return make("td", "pending", "not in this run");
  const facts = aside(
    row.proofs && row.judged > 1 && `${row.proofs} of ${row.judged}`,
    row.length && counted(row.length, "tactic"),
    row.seconds && time(row.seconds),
  );
  return make("td", "", badge(row.outcome), facts);
}

function showProblem(problem) {
  const name = make("button", "name", problem.first.id);
  const line = make("tr", "problem", make("td", "", name), ...problem.rows.map(showCell));
  name.ariaExpanded = "false";
  name.addEventListener("click", () => {
    const opening = name.ariaExpanded === "false";
    name.ariaExpanded = String(opening);
    if (opening) line.after(showDetail(problem));
    else line.nextSibling.remove();
  });
  return line;
}

// The table

let chosen = problems;
let start = 0;

function showPage() {
  const end = Math.min(start + PAGE, chosen.length);
  byId("rows").replaceChildren(...chosen.slice(start, end).map(showProblem));
  byId("place").textContent = end ? `${start + 1} to ${end} of ${chosen.length}` : "No problem matches.";
  byId("previous").disabled = start === 0;
  byId("next").disabled = end === chosen.length;
}

function choose() {
  const [search, outcome, split, order] = ["search", "outcome", "split", "order"].map((id) => byId(id).value);
  const wanted = search.trim().toLowerCase();
  const differ = byId("differ").checked;
  chosen = problems.filter((problem) => {
    const { first, rows } = problem;
    problem.text ??= [first.id, first.statement, ...rows.map((row) => row?.proof)].join("\n").toLowerCase();
    return (
      problem.text.includes(wanted) &&
      (!outcome || rows.some((row) => row?.outcome === outcome)) &&
      (!split || first.split === split) &&
      (!differ || new Set(rows.filter(Boolean).map((row) => row.outcome === "proved")).size > 1)
    );
  });
  const most = (problem) => Math.max(...problem.rows.map((row) => row?.[order] ?? 0));
  if (order) chosen.sort((one, other) => most(other) - most(one));
  start = 0;
  showPage();
}

function offer(id, values) {
  const distinct = [...new Set(values)].filter(Boolean).sort();
  for (const value of distinct) byId(id).append(new Option(value.replace("_", " "), value));
  byId(id).hidden = distinct.length < 2;
}

offer("outcome", problems.flatMap((problem) => problem.rows.map((row) => row?.outcome)));
offer("split", problems.map((problem) => problem.first.split));
byId("search").addEventListener("input", choose);
for (const id of ["outcome", "split", "order", "differ"]) byId(id).addEventListener("change", choose);
for (const [id, step] of [["previous", -PAGE], ["next", PAGE]]) {
  byId(id).addEventListener("click", () => {
    start += step;
    showPage();
  });
}
choose();
