// The dialog that tells one request's story, and its prompt's.

/** @param {Story} story */
function findings(story) {
  return story.findings ? html("ul", {}, ...story.findings.map((finding) => html("li", {}, finding))) : "";
}

/** The sentences name switches between backquotes. @param {ListedRequest} request */
function blindSpots({ unknown }) {
  return unknown ? [
    html("h3", {}, "What the logs cannot tell"),
    html("ul", { class: "dim" }, ...unknown.map((sentence) =>
      html("li", {}, ...sentence.split("`").map((part, i) => (i % 2 ? html("code", {}, part) : part))))),
  ] : [];
}

/** @param {ListedRequest} request */
function requestFacts(request) {
  const figures = FIGURES.map(({ field, title }, figure) =>
    [title, spellFigure(figure, request.values[figure]) + (request.derived?.includes(field) ? "*" : "")]);
  const facts = [...figures, ["Attempts", spellCount(request.attempt)], ["Tokens in", spellCount(request.input)],
    ["Cached", spellCount(request.cached)], ["Tokens out", spellCount(request.output)], ["Outcome", outcomeOf(request)]];
  return [
    html("dl", { class: "facts" }, ...facts.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)))),
    figures.some(([, value]) => value.endsWith("*")) ? html("small", {}, "* Worked out from the times of log lines; the agent does not state it.") : "",
  ];
}

/** @param {Data} data @param {ListedRequest} request */
function promptStory(data, request) {
  const { id, requests, tools, story } = data.prompts[request.prompt];
  if (requests + tools === 1) return [];
  return [
    html("h3", {}, `Its prompt, ${id} `, html("small", {}, `${counted(requests, "request")}, ${counted(tools, "tool call")}`)),
    html("p", {}, story.headline), findings(story),
    story.steps ? waterfall(data, story, request.row) : html("div", { class: "waterfall" }, phaseStack(data, story.time, story.length)),
    phaseLegend(data, story.time),
    story.steps ? "" : html("p", { class: "dim" }, "The page has no room for this prompt's steps. ", html("code", {}, `llmtail explain ${request.id}`), " shows them."),
  ];
}

class Detail {
  dialog = /** @type {HTMLDialogElement} */ (byId("detail"));
  /** @type {ListedRequest[]} */
  requests = [];
  index = 0;

  /** @param {Data} data @param {(index: number) => void} closed */
  constructor(data, closed) {
    this.data = data;
    const { dialog } = this;
    const move = (/** @type {number} */ by) => this.open(this.requests, this.index + by);
    byId("previous").addEventListener("click", () => move(-1));
    byId("next").addEventListener("click", () => move(1));
    byId("close").addEventListener("click", () => dialog.close());
    dialog.setAttribute("closedby", "any");
    dialog.addEventListener("close", () => closed(this.index));
    dialog.addEventListener("keydown", ({ key }) => {
      if (key === "ArrowLeft" || key === "ArrowRight") move(key === "ArrowLeft" ? -1 : 1);
    });
  }

  /** @param {ListedRequest[]} requests @param {number} index */
  open(requests, index) {
    const request = requests[index];
    if (!request) return;
    [this.requests, this.index] = [requests, index];
    const { data } = this;
    const { story, names: [agent, model, project] } = request;
    const { session } = data.prompts[request.prompt];
    const about = [`ended ${spellClock(request.end, SECOND)}`, agent, project && `project ${project}`, session && `session ${session}`];
    byId("detail-title").replaceChildren(`${model || "Request"} `, html("small", {}, request.id));
    byId("previous").ariaDisabled = String(index === 0);
    byId("next").ariaDisabled = String(index === requests.length - 1);
    byId("story").replaceChildren(
      html("p", { class: "dim" }, about.filter(Boolean).join(" · ")),
      html("p", { class: "headline" }, story.headline), findings(story),
      waterfall(data, story, -1), phaseLegend(data, story.time), ...requestFacts(request), ...promptStory(data, request),
      ...blindSpots(request),
    );
    if (!this.dialog.open) this.dialog.showModal();
    if (!this.dialog.contains(document.activeElement)) byId("close").focus();
    const marked = /** @type {HTMLElement | null} */ (this.dialog.querySelector("[aria-current]"));
    marked?.parentElement?.scrollTo(0, marked.offsetTop - marked.parentElement.clientHeight / 2);
  }
}
