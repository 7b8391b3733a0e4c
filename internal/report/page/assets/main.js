// Wiring: one filter and one figure drive every part of the page.

/** @param {Data} data */
function start(data) {
  byId("scope").textContent = data.scope.join(" ");
  if (data.cells.length === 0) {
    byId("notice").textContent = "No requests. The logs hold no finished request, or none passes the filters; llmtail doctor says what they hold.";
    return;
  }
  const all = new Subset(data, EVERYTHING);
  const { from, to } = periodOf(data, data.cells);
  const [first, last] = data.slotLengths[0] < MINUTE ? [Math.floor(from / MINUTE) * MINUTE, Math.ceil(to / MINUTE) * MINUTE] : [from, to];
  byId("scope").prepend(`${spellPeriod(first, last)} ${data.zone} `);
  if (data.error > 0) byId("precision").textContent = `≈ marks a percentile of rounded values, which is within ${Math.ceil(1000 * data.error) / 10}% of the exact one.`;
  if (DIMENSIONS.includes(data.by)) control("by").value = String(DIMENSIONS.indexOf(data.by));

  let subset = all;
  const isLogged = FIGURES.map((_, number) => data.cells.some((cell) => cell.samples[number].length > 0));
  let figure = Math.max(isLogged.indexOf(true), DURATION);
  const filters = new Filters(data, choose);
  const timeline = new Timeline((period) => choose({ period }));
  const list = new RequestList(data);

  function showCharts() {
    timeline.show(subset, figure);
    showGroups(subset, figure, Number(control("by").value), choose);
  }

  /** @param {Partial<Filter>} change */
  function choose(change) {
    subset = new Subset(data, { ...subset.filter, ...change });
    filters.show(subset, all.requests);
    showTiles(subset);
    showTime(subset);
    showStatuses(subset);
    list.show(subset);
    showCharts();
  }

  byId("figures").append(...FIGURES.map(({ field, title, meaning }, number) => {
    const radio = Object.assign(document.createElement("input"), { type: "radio", name: "figure", value: field, checked: number === figure, disabled: !isLogged[number] });
    radio.addEventListener("change", () => {
      figure = number;
      showCharts();
    });
    return html("label", { title: isLogged[number] ? meaning : "Not in these logs" }, radio, title);
  }));
  control("by").addEventListener("change", showCharts);
  addEventListener("resize", () => timeline.element.clientWidth !== timeline.plot.width && showCharts());
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  });
  byId("notice").hidden = true;
  document.querySelector("main")?.removeAttribute("hidden");
  choose(EVERYTHING);
}

control("theme").addEventListener("change", () => { document.documentElement.dataset.theme = control("theme").value; });
// The data comes only after every file's declarations have run.
loadData().then((data) => {
  start(data);
  document.body.dataset.ready = "true";
});
