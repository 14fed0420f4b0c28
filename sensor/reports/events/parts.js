// What the timeline and the list share. Text enters the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const hasManySensors = data.sensors.length > 1;
const filters = byId("filters").elements;
// A period of no length could not be drawn.
const wholePeriod = [data.period[0], Math.max(data.period[1], data.period[0] + 1)];
let period = wholePeriod;

function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

const number = (value) => value.toLocaleString("en-US");
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const moment = (time) => new Date(time * 1000).toISOString().slice(0, 19).replace("T", " ");
const badge = (tier) => make("span", { class: `badge tier-${tier}` }, data.tiers[tier]);

function duration(seconds) {
  const units = [[86400, "days"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.round(seconds / size)} ${unit}`;
}

