"use strict";

const CASES_A_PAGE = 25;
const MOST_ANSWERS_OPEN = 2;
const byId = (id) => document.getElementById(id);
const cases = JSON.parse(byId("cases").textContent);
const form = byId("filters");
const rowNames = [...form.elements.row.options].slice(1).map((option) => option.dataset.name);
let found = [];
let page = 0;

// Strings become text nodes, so nothing that a model wrote is ever read as HTML.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean));
  return made;
}

function searchText(item, answer) {
  const drafts = (answer.drafts ?? []).flatMap((each) => [each.rationale, each.feedback, each.failure]);
  answer.text ??= [item.photo, ...facts(item), answer.rationale, answer.error, ...(answer.flags ?? []), ...drafts].join("\n").toLowerCase();
  return answer.text;
}

function matches(item, answer, wanted) {
  const right = answer.label === item.truth;
  const outcome = { right, wrong: !right, none: !answer.label };
  const reflection = { changed: true, fixed: right, broke: answer.drafts?.[0].label === item.truth };
  return (
    (!wanted.row || answer.row === Number(wanted.row)) &&
    (!wanted.truth || item.truth === wanted.truth) &&
    (!wanted.label || answer.label === wanted.label) &&
    (!wanted.outcome || outcome[wanted.outcome]) &&
    (!wanted.reflection || (answer.changed && reflection[wanted.reflection])) &&
    (!wanted.flip || (answer.flip && ["any", answer.flip.effect].includes(wanted.flip))) &&
    (!wanted.search || searchText(item, answer).includes(wanted.search))
  );
}

// A flip is read beside the baseline's answer.
function shownAnswers(item, wanted) {
  const matching = item.answers.filter((answer) => matches(item, answer, wanted));
  const baselines = wanted.flip ? matching.map((answer) => answer.flip.from) : [];
  return item.answers.filter((answer) => matching.includes(answer) || baselines.includes(answer.row));
}

function facts(item) {
  const known = Object.entries({ group: item.group, fold: item.fold, ...item.columns });
  return known.filter(([, value]) => (value ?? "") !== "").map(([name, value]) => `${name}: ${value}`);
}

function labelTag(label, item) {
  return element("span", `tag ${label === item.truth ? "good" : "bad"}`, `${label === item.truth ? "✓" : "✗"} ${label ?? "no label"}`);
}

function drawDraft(draft, number, item) {
  return element(
    "div", "draft",
    element("p", "", element("b", "", `Draft ${number + 1} `), labelTag(draft.label, item), " ", draft.rationale),
    draft.failure && element("p", "error", draft.failure),
    draft.verdict && element("p", "", element("b", "", "Critic "), element("span", "tag", draft.verdict), " ", draft.feedback),
  );
}

function drawAnswer(answer, item, open) {
  const summary = element(
    "summary", "",
    element("span", "row", rowNames[answer.row]),
    labelTag(answer.label, item),
    answer.confidence !== undefined && element("span", "muted", `${Math.round(100 * answer.confidence)}%`),
    answer.changed && element("span", "tag warn", `was ${answer.drafts?.[0].label ?? "no label"}`),
    answer.flip && element("span", "tag warn", `flipped: ${answer.flip.effect}`),
    answer.flags && element("span", "tag warn", "needs review"),
    answer.seen && element("span", "tag bad", "seen in training"),
    element("span", "preview", answer.rationale ?? answer.error),
  );
  const trace = answer.drafts?.map((draft, number) => drawDraft(draft, number, item)) ?? [
    answer.rationale ? element("p", "", answer.rationale) : !answer.error && element("p", "muted", "No rationale."),
    ...(answer.flags ?? []).map((flag) => element("p", "error", flag)),
    answer.error && element("p", "error", answer.error),
  ];
  return Object.assign(element("details", "answer", summary, ...trace), { open });
}

function drawPhoto(item) {
  if (!item.thumbnail) return element("div", "gone", "The photo has been moved or changed since it was assessed.");
  const image = Object.assign(element("img", ""), { loading: "lazy", src: item.thumbnail, alt: item.photo });
  return Object.assign(element("a", "", image), { href: item.thumbnail, target: "_blank" });
}

function drawCase({ item, answers }) {
  return element(
    "article", "card case",
    element("div", "", drawPhoto(item)),
    element(
      "div", "",
      element("h2", "", `Truth: ${item.truth}`),
      element("small", "", [item.photo, ...facts(item)].join(" · ")),
      element("div", "answers", ...answers.map((answer) => drawAnswer(answer, item, answers.length <= MOST_ANSWERS_OPEN))),
    ),
  );
}

function show(number) {
  page = number;
  const pages = Math.max(1, Math.ceil(found.length / CASES_A_PAGE));
  byId("gallery").replaceChildren(...found.slice(page * CASES_A_PAGE, (page + 1) * CASES_A_PAGE).map(drawCase));
  byId("position").textContent = `Page ${page + 1} of ${pages}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = page === pages - 1;
  scrollTo(0, 0);
}

function filter() {
  const wanted = Object.fromEntries(new FormData(form));
  wanted.search = wanted.search.trim().toLowerCase();
  found = cases
    .map((item) => ({ item, answers: shownAnswers(item, wanted) }))
    .filter(({ answers }) => answers.length);
  const answers = found.reduce((sum, each) => sum + each.answers.length, 0);
  byId("count").textContent =
    `Photos: ${found.length.toLocaleString("en")} of ${cases.length.toLocaleString("en")} · Answers: ${answers.toLocaleString("en")}`;
  show(0);
}

form.addEventListener("input", filter);
// A form's fields are cleared only after its reset event.
form.addEventListener("reset", () => setTimeout(filter));
form.addEventListener("submit", (event) => event.preventDefault());
byId("previous").addEventListener("click", () => show(page - 1));
byId("next").addEventListener("click", () => show(page + 1));
filter();
