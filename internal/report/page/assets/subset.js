// Choosing cells, and summing them up.

/** @typedef {{from: number, to: number}} Period To is not included. */
/** @typedef {{place: (number | null)[], period: Period | null}} Filter Null lets everything pass. */
/** @typedef {{count: number, bins: [value: number, count: number][], percentiles: (number | null)[], isApproximate: boolean}} Sample */

const PERCENTS = [50, 95, 99];

/** @param {Data} data @param {Located} item */
function slotStart(data, item) {
  return data.origin + item.slot * data.slotLengths[0];
}

/** @param {Data} data @param {Cell[]} cells Not empty. @returns {Period} */
function periodOf(data, cells) {
  return { from: slotStart(data, cells[0]), to: slotStart(data, cells[cells.length - 1]) + data.slotLengths[0] };
}

/** @param {Data} data @param {Filter} filter @param {Located} item */
function passes(data, { place, period }, item) {
  const start = slotStart(data, item);
  return place.every((number, dimension) => number === null || number === item.place[dimension]) &&
    (period === null || start >= period.from && start < period.to);
}

/** @param {Pick<Sample, "bins" | "count">} sample Not empty. @param {number} percent */
function nearestRank({ bins, count }, percent) {
  let rank = Math.ceil(percent * count / 100);
  return bins[bins.findIndex((bin) => (rank -= bin[1]) <= 0)][0];
}

/** The requests that pass a filter. */
class Subset {
  /** @param {Data} data @param {Filter} filter @param {Cell[]} candidates */
  constructor(data, filter, candidates = data.cells) {
    this.data = data;
    this.filter = filter;
    this.cells = candidates.filter((cell) => passes(data, filter, cell));
    this.requests = this.sum((cell) => cell.requests);
    this.failures = this.sum((cell) => cell.failures);
    this.sighted = this.sum((cell) => cell.sighted);
    this.retried = this.sum((cell) => cell.retried);
  }

  /** @param {(cell: Cell) => number} part */
  sum(part) {
    return this.cells.reduce((total, cell) => total + part(cell), 0);
  }

  /** @param {Partial<Filter>} change It must let less pass. */
  narrowed(change) {
    return new Subset(this.data, { ...this.filter, ...change }, this.cells);
  }

  /** @param {number} figure @returns {Sample} */
  sample(figure) {
    const counts = new Uint32Array(this.data.levels.length);
    for (const { samples } of this.cells) {
      const pairs = samples[figure];
      for (let i = 0, level = 0; i < pairs.length; i += 2) counts[level += pairs[i]] += pairs[i + 1];
    }
    /** @type {Sample["bins"]} */
    const bins = [];
    counts.forEach((count, level) => count > 0 && bins.push([this.data.levels[level], count]));
    const count = bins.reduce((total, bin) => total + bin[1], 0);
    const exact = count > 0 ? this.exactPercentiles()?.[figure] : PERCENTS.map(() => null);
    const percentiles = exact ?? PERCENTS.map((percent) => nearestRank({ bins, count }, percent));
    return { count, bins, percentiles, isApproximate: !exact && this.data.error > 0 };
  }

  /** They come with the page for all requests, and for those of any one name. @returns {number[][] | undefined} */
  exactPercentiles() {
    const keys = this.filter.place.flatMap((number, dimension) => (number === null ? [] : [`${dimension}:${number}`]));
    return this.filter.period === null && keys.length <= 1 ? this.data.exact[keys[0] ?? "all"] : undefined;
  }
}

/** @param {number} figure @param {Sample} sample @param {number} which An index into PERCENTS. */
function spellPercentile(figure, sample, which) {
  return (sample.isApproximate ? "≈" : "") + spellFigure(figure, sample.percentiles[which]);
}
