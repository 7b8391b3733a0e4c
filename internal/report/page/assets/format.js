// Spelling numbers and times, as the terminal does.

const UNKNOWN = "–";
const [SECOND, MINUTE, HOUR, DAY] = [1e3, 6e4, 36e5, 864e5];

/** @param {number | null} n */
function spellCount(n) {
  return n === null ? UNKNOWN : n.toLocaleString("en-US");
}

/** @param {number} n @param {string} noun */
function counted(n, noun) {
  return `${spellCount(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/** Rounds an exact half to even, as Go does and toFixed does not. @param {number} value @param {1 | 2} digits */
function fixed(value, digits) {
  const scaled = value * 10 ** digits;
  const isHalfAboveEven = Number.isInteger(8 * value) && scaled % 2 === 0.5;
  return (isHalfAboveEven ? Math.floor(scaled) / 10 ** digits : value).toFixed(digits);
}

/** @param {number | null} ms */
function spellDuration(ms) {
  if (ms === null) return UNKNOWN;
  if (ms < 1000) return `${ms}ms`;
  if (ms < 59950) return `${fixed(ms / SECOND, ms < 9995 ? 2 : 1)}s`;
  const seconds = Math.round(ms / SECOND);
  const [count, large, small] = seconds < 3600 ? [seconds, "m", "s"] : [Math.round(seconds / 60), "h", "m"];
  return `${Math.floor(count / 60)}${large}${String(count % 60).padStart(2, "0")}${small}`;
}

/** Speed comes in hundredths. @param {number} figure @param {number | null} value */
function spellFigure(figure, value) {
  if (figure !== SPEED || value === null) return spellDuration(value);
  return spellCount(value < 1000 ? Number(fixed(value / 100, 1)) : Math.round(value / 100));
}

/** Drops the zeros of a round number. @param {number} figure @param {number} value */
function spellTick(figure, value) {
  return spellFigure(figure, value).replace(/\.?0+s$/, (zeros) => (zeros[0] === "." ? "s" : zeros)).replace(/([mh])00[sm]$/, "$1");
}

/** Never rounds some to none, or most to all. @param {number} part @param {number} whole */
function spellShare(part, whole) {
  const percent = 100 * part / whole;
  if (whole === 0) return UNKNOWN;
  if (part > 0 && percent < 9.95) return percent < 0.05 ? "<0.1%" : `${fixed(percent, 1)}%`;
  return part < whole && percent >= 99.5 ? ">99%" : `${Math.round(percent)}%`;
}

/** Gives as much of a time as slots of a length need. @param {number} clock @param {number} length */
function spellClock(clock, length) {
  return new Date(clock).toISOString().replace("T", " ").slice(0, length >= DAY ? 10 : length >= MINUTE ? 16 : 19);
}

/** @param {number} from @param {number} to Not included. */
function spellPeriod(from, to) {
  const length = [DAY, MINUTE].find((unit) => from % unit === 0 && to % unit === 0) ?? SECOND;
  const [first, last] = [spellClock(from, length), spellClock(length === DAY ? to - DAY : to, length)];
  return first === last ? first : `${first} to ${last.replace(first.slice(0, 11), "")}`;
}
