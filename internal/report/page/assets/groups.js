// One figure's distribution for each model, agent or project.

/** @param {Sample} sample @param {Scale} scale */
function histogram(sample, scale) {
  const columns = 56;
  const heights = Array(columns).fill(0);
  for (const [value, count] of sample.bins) heights[Math.min(Math.floor(scale.share(value) * columns), columns - 1)] += count;
  const tallest = Math.max(...heights);
  const bars = heights.flatMap((count, x) => {
    const height = Math.max(count / tallest, 0.05);
    return count > 0 ? [svg("rect", { x, y: 1 - height, width: 0.88, height })] : [];
  });
  const marks = ["p50", "p95"].map((name, which) => {
    const x = scale.share(sample.percentiles[which] ?? 0) * columns;
    return svg("line", { class: name, x1: x, x2: x, y1: 0, y2: 1 });
  });
  return svg("svg", { class: "histogram", viewBox: `0 0 ${columns} 1`, preserveAspectRatio: "none", "aria-hidden": "true" }, ...bars, ...marks);
}

/** @param {Subset} subset @param {number} figure @param {number} dimension @param {(filter: Filter) => void} choose */
function showGroups(subset, figure, dimension, choose) {
  const chosen = subset.filter.place[dimension];
  const groups = subset.data.names[dimension]
    .flatMap((name, number) => (chosen === null || chosen === number ? [{ name, part: subset.narrowed({ place: subset.filter.place.with(dimension, number) }) }] : []))
    .filter(({ part }) => part.requests > 0)
    .map((group) => ({ ...group, sample: group.part.sample(figure) }))
    .sort((a, b) => b.part.requests - a.part.requests);
  // A few instant failures would otherwise take half of the axis.
  const ends = groups.flatMap(({ sample }) => (sample.count > 0 ? [nearestRank(sample, 1), nearestRank(sample, 100)] : []));
  const scale = logScale(figure, Math.min(...ends), Math.max(...ends), innerWidth < 860 ? 2 : 7);
  /** @typedef {(typeof groups)[number]} Group */
  /** @type {Column<Group>[]} */
  const columns = [
    { title: "Name", class: "text", cell: ({ name, part }) => button(name, () => { choose(part.filter); control(DIMENSIONS[dimension]).focus(); }) },
    { title: "Requests", class: "medium", cell: ({ part }) => spellCount(part.requests) },
    { title: "Failed", class: "wide", cell: ({ part }) => spellCount(part.failures) },
    {
      title: "Retried", class: "wide", hint: "Among the requests whose logs would show a retry",
      cell: ({ part }) => html("span", {}, spellShare(part.retried, part.sighted), html("small", {}, part.sighted > 0 ? ` of ${spellCount(part.sighted)}` : "")),
    },
    {
      title: "Distribution", class: "plot", heading: ends.length > 0 ? axis(scale.ticks, scale.share, (tick) => spellTick(figure, tick)) : "",
      cell: ({ sample }) => (sample.count > 0 ? histogram(sample, scale) : html("small", {}, "not in the logs")),
    },
    ...PERCENTS.map((percent, which) => ({
      title: `p${percent}`, class: percent === 99 ? "medium" : "", cell: (/** @type {Group} */ group) => spellPercentile(figure, group.sample, which),
    })),
    { title: "n", hint: "The requests that have this figure", cell: ({ sample }) => spellCount(sample.count) },
  ];
  byId("groups-title").textContent = `${FIGURES[figure].title} by ${DIMENSIONS[dimension]}`;
  fillTable("groups", columns, groups, "No request passes the filters.");
}
