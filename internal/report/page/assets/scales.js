// Axes with round ticks.

/** @typedef {{share: (value: number) => number, ticks: number[]}} Scale */

const ROUND_DURATIONS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5, 36e5, 108e5, 216e5, 864e5];
const ROUND_RATES = [10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((power) => [power, 2 * power, 5 * power]);

/** Values beyond the ends stay at the ends. @param {number} figure @param {number} least @param {number} most @param {number} mostTicks @returns {Scale} */
function logScale(figure, least, most, mostTicks) {
  const round = figure === SPEED ? ROUND_RATES : ROUND_DURATIONS;
  const low = round.findLast((value) => value <= least) ?? round[0];
  const high = round.find((value) => value > Math.max(most, low)) ?? Math.max(most, 2 * low);
  const ticks = round.filter((value) => value >= low && value <= high);
  const stride = Math.ceil(ticks.length / mostTicks);
  return {
    share: (value) => Math.min(Math.log(Math.max(value, low) / low) / Math.log(high / low), 1),
    ticks: ticks.filter((_, i) => i % stride === 0),
  };
}

/** @param {number} length In milliseconds. @returns {Scale} */
function durationScale(length) {
  const mostTicks = 7;
  const stride = ROUND_DURATIONS.find((value) => length / value < mostTicks) ?? Math.ceil(length / mostTicks / DAY) * DAY;
  return { share: (value) => value / (length || 1), ticks: Array.from({ length: Math.floor(length / stride) + 1 }, (_, i) => i * stride) };
}
