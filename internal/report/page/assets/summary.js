// The headline figures, where the time went, and the failures by status.

/** @param {string} id @param {string} title @param {string} hint @param {string} value @param {...string} notes */
function tile(id, title, hint, value, ...notes) {
  return html("div", { id, title: hint }, html("dt", {}, title),
    html("dd", {}, html("b", {}, value), ...notes.map((note) => html("small", {}, note))));
}

/** @param {Subset} subset */
function showTiles(subset) {
  const { requests, failures, retried, sighted } = subset;
  const figureTiles = [DURATION, TTFT, FIRST_OUTPUT, SPEED].map((figure) => {
    const { field, title, meaning } = FIGURES[figure];
    const sample = subset.sample(figure);
    const [p50, p95, p99] = PERCENTS.map((_, which) => spellPercentile(figure, sample, which));
    return tile(field, `${title}, p50`, meaning, p50, sample.count > 0 ? `p95 ${p95} · p99 ${p99}` : "not in these logs", `n = ${spellCount(sample.count)}`);
  });
  byId("tiles").replaceChildren(
    tile("request-count", "Requests", "A request is all the attempts at one answer", spellCount(requests),
      `${spellCount(failures)} failed (${spellShare(failures, requests)})`),
    tile("retry-rate", "Retried", "Among the requests whose logs would show a retry", spellShare(retried, sighted),
      sighted > 0 ? counted(retried, "request") : "not in these logs", `n = ${spellCount(sighted)}`),
    ...figureTiles,
  );
}

/** @param {Subset} subset */
function showTime(subset) {
  const parts = subset.data.phases.map((phase) => ({ ...phase, ms: subset.sum((cell) => cell.time[phase.number]) })).filter((part) => part.ms > 0);
  const active = parts.filter((part) => part.name !== "person");
  const total = active.reduce((sum, part) => sum + part.ms, 0);
  const longest = Math.max(...active.map((part) => part.ms));
  const prompts = counted(subset.sum((cell) => cell.prompts), "prompt");
  byId("time-basis").textContent = total > 0 ? `${spellDuration(total)} in ${prompts}` : prompts;
  fillTable("time", [
    { title: "Phase", class: "label", cell: (part) => html("span", { class: `keyed ${part.name}` }, part.label) },
    { title: "Time", cell: (part) => spellDuration(part.ms) },
    { title: "Share", cell: (part) => (active.includes(part) ? spellShare(part.ms, total) : "left out") },
    { title: "", class: "plot", cell: (part) => (active.includes(part) ? stack([{ tone: part.name, length: part.ms }], longest) : "") },
  ], parts, "No timed prompt. A prompt counts under the model that did most of its work.");
}

/** @param {Subset} subset */
function showStatuses(subset) {
  const rows = subset.data.statuses.map((status, number) => ({
    status, retries: subset.sum((cell) => cell.retries?.[number] ?? 0), finals: subset.sum((cell) => cell.finals?.[number] ?? 0),
  })).filter((row) => row.retries + row.finals > 0).sort((a, b) => b.retries + b.finals - a.retries - a.finals);
  const most = Math.max(...rows.map((row) => row.retries + row.finals));
  byId("statuses-basis").textContent = `logs can show retries for ${spellCount(subset.sighted)} of ${counted(subset.requests, "request")}`;
  fillTable("statuses", [
    { title: "Status", class: "text", cell: (row) => row.status },
    { title: "Retries", heading: html("span", { class: "keyed retried" }, "Retries"), cell: (row) => spellCount(row.retries) },
    { title: "Failed", heading: html("span", { class: "keyed failed" }, "Failed"), hint: "Requests that ended with it", cell: (row) => spellCount(row.finals) },
    { title: "", class: "plot", cell: (row) => stack([{ tone: "retried", length: row.retries }, { tone: "failed", length: row.finals }], most) },
  ], rows, "The logs show no failed attempt.");
}
