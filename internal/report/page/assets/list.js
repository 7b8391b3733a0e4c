// The sortable table of the slowest requests.

/** @typedef {Column<ListedRequest> & {order?: (request: ListedRequest) => number | string | null}} ListColumn */

const ROWS_AT_FIRST = 25;

/** @param {ListedRequest} request */
function outcomeOf({ failure, retries }) {
  const retried = retries > 0 ? `${retries} ${retries === 1 ? "retry" : "retries"}` : "";
  return failure ? [`failed: ${failure}`, retried].filter(Boolean).join(", ") : retried || "ok";
}

/** @param {number} figure @param {string} className @returns {ListColumn} */
function figureColumn(figure, className) {
  const { title, meaning } = FIGURES[figure];
  return { title, hint: meaning, class: className, cell: (r) => spellFigure(figure, r.values[figure]), order: (r) => r.values[figure] };
}

class RequestList {
  /** Those that pass the page's filters. @type {ListedRequest[]} */
  candidates = [];
  /** Those that also pass the list's own, in order. @type {ListedRequest[]} */
  rows = [];
  shown = ROWS_AT_FIRST;
  selected = 0;
  longest = 0;
  isDescending = true;
  body = /** @type {HTMLTableElement} */ (byId("requests")).tBodies[0];

  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.detail = new Detail(data, (index) => this.focusRow(index));
    this.sortedBy = figureColumn(DURATION, "");
    /** @type {ListColumn[]} */
    this.columns = [
      { title: "Ended", class: "label", cell: (r) => html("button", { type: "button", tabindex: -1 }, spellClock(r.end, SECOND).slice(5)), order: (r) => r.end },
      { title: "Model", class: "text", cell: (r) => r.names[1] || UNKNOWN, order: (r) => r.names[1] || null },
      this.sortedBy,
      { title: "Phases", heading: "", class: "plot", cell: (r) => phaseStack(data, r.story.time, this.longest) },
      figureColumn(TTFT, "medium"),
      figureColumn(FIRST_OUTPUT, "wide"),
      figureColumn(SPEED, "wide"),
      { title: "Tokens out", class: "wide", cell: (r) => spellCount(r.output), order: (r) => r.output },
      { title: "Outcome", class: "text wide", cell: (r) => html("span", { class: r.failure ? "bad" : "" }, outcomeOf(r)), order: (r) => r.retries + (r.failure ? 1e6 : 0) },
      { title: "Cause", class: "text medium", cell: (r) => r.story.brief, order: (r) => r.story.brief },
    ];
    this.headers = this.columns.map((column) =>
      headerCell(column.order ? { ...column, heading: button(column.title, () => this.sort(column)) } : column));
    this.body.previousElementSibling?.append(html("tr", {}, ...this.headers));
    this.listen();
  }

  listen() {
    const indexOf = (/** @type {Event} */ event) => /** @type {Element} */ (event.target).closest("tr")?.sectionRowIndex ?? 0;
    this.body.addEventListener("click", (event) => this.detail.open(this.rows, indexOf(event)));
    this.body.addEventListener("keydown", (event) => {
      const target = { ArrowDown: indexOf(event) + 1, ArrowUp: indexOf(event) - 1, Home: 0, End: this.body.rows.length - 1 }[event.key];
      if (target === undefined) return;
      event.preventDefault();
      if (this.rows[target]) this.focusRow(target);
    });
    for (const id of ["search", "outcome"]) byId(id).addEventListener("input", () => this.arrange());
    byId("more").addEventListener("click", () => this.focusRow(this.shown));
  }

  /** @param {Subset} subset */
  show(subset) {
    this.candidates = this.data.requests.filter((request) => passes(this.data, subset.filter, request));
    this.selected = subset.requests;
    this.arrange();
  }

  /** @param {ListColumn} column */
  sort(column) {
    this.isDescending = column === this.sortedBy ? !this.isDescending : !["Model", "Cause"].includes(column.title);
    this.sortedBy = column;
    this.arrange();
  }

  /** Unknown values come last either way. @param {ListedRequest} first @param {ListedRequest} second */
  compare(first, second) {
    const [a, b] = [first, second].map((request) => this.sortedBy.order?.(request) ?? null);
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return (this.isDescending ? -1 : 1) * (typeof a === "string" ? a.localeCompare(String(b), "en", { numeric: true }) : a - Number(b));
  }

  /** @param {ListedRequest} request @param {string[]} words */
  matches(request, words) {
    const { id, session } = this.data.prompts[request.prompt];
    const text = [request.id, id, session, ...request.names, outcomeOf(request), request.story.brief].join(" ").toLowerCase();
    const hasOutcome = { failed: request.failure !== "", retried: request.retries > 0 }[control("outcome").value] ?? true;
    return hasOutcome && words.every((word) => text.includes(word));
  }

  arrange() {
    const words = control("search").value.toLowerCase().split(/\s+/);
    this.rows = this.candidates.filter((request) => this.matches(request, words)).sort((a, b) => this.compare(a, b));
    this.longest = Math.max(...this.rows.map((request) => request.story.length));
    this.columns.forEach((column, i) => {
      this.headers[i].ariaSort = column !== this.sortedBy ? null : this.isDescending ? "descending" : "ascending";
    });
    byId("listed").textContent = this.caption();
    this.shown = ROWS_AT_FIRST;
    this.draw(0);
  }

  caption() {
    const [listed, selected] = [this.candidates.length, counted(this.selected, "request")];
    if (this.selected === 0) return "no request passes the filters";
    if (listed === 0) return `none of these ${selected} is among the ${spellCount(this.data.requests.length)} that the page lists`;
    const basis = listed === this.selected ? `all ${selected}` : `the slowest ${spellCount(listed)} of ${selected}`;
    return this.rows.length < listed ? `${spellCount(this.rows.length)} found among ${basis}` : basis;
  }

  /** One row at a time is a tab stop, and the arrow keys reach the others. @param {number} stop */
  draw(stop) {
    this.body.replaceChildren(...this.rows.slice(0, this.shown).map((request) => tableRow(this.columns, request)));
    this.body.rows[stop]?.querySelector("button")?.setAttribute("tabindex", "0");
    byId("more").hidden = this.rows.length <= this.shown;
    byId("more").textContent = `Show more (${spellCount(this.rows.length - this.shown)} left)`;
  }

  /** @param {number} index */
  focusRow(index) {
    if (index >= this.shown) {
      this.shown = Math.max(4 * this.shown, index + 1);
      this.draw(index);
    }
    this.body.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
    const opener = this.body.rows[index].querySelector("button");
    opener?.setAttribute("tabindex", "0");
    opener?.focus();
  }
}
