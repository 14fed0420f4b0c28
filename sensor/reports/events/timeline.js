// The lanes. Each is cut into columns that show their highest tier, so a minute in a month stays visible.

const FIRST_HOSTS = 12, MORE_HOSTS = 100, COLUMN_PIXELS = 3, TICK_PIXELS = 90;
const TICK_SECONDS = [1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 10800, 21600, 43200, 86400, 172800, 604800];
let hostsShown = FIRST_HOSTS, columns = 1;

const share = (time) => (time - period[0]) / (period[1] - period[0]);
const timeAt = (part) => period[0] + part * (period[1] - period[0]);
const isInPeriod = ([since, until]) => until >= period[0] && since <= period[1];
const columnOf = (time) => Math.min(Math.max(Math.floor(share(time) * columns), 0), columns - 1);
const placed = (from, to) => `left: ${100 * from}%; width: ${100 * (to - from)}%;`;

// Neighbouring columns of one value become one bar.
function bars(spans, describe) {
  const values = new Float64Array(columns), made = [];
  for (const [since, until, value] of spans.filter(isInPeriod)) {
    for (let at = columnOf(since), end = columnOf(until); at <= end; at++) values[at] = Math.max(values[at], value);
  }
  for (let from = 0, to = 1; from < columns; from = to++) {
    while (values[to] === values[from]) to++;
    if (!values[from]) continue;
    const [kind, text, height] = describe(values[from]);
    made.push(make("span", {
      class: kind,
      style: `${placed(from / columns, to / columns)} height: ${100 * height}%`,
      title: `${text}, about ${moment(timeAt(from / columns))} to ${moment(timeAt(to / columns))}`,
    }));
  }
  return made;
}

function gaps(sensorName) {
  const sensor = data.sensors.find(({ name }) => name === sensorName);
  const spans = [[data.period[0], sensor.period[0]], ...sensor.gaps, [sensor.period[1], data.period[1]]];
  // They are drawn at their true width: a quick restart must not hide an attack.
  return spans.filter((span) => span[1] > span[0] && isInPeriod(span)).map(([since, until]) => make("span", {
    class: "gap",
    style: placed(Math.max(share(since), 0), Math.min(share(until), 1)),
    title: `no events from ${moment(since)} to ${moment(until)}`,
  }));
}

function setPeriod(chosen) {
  period = chosen;
  drawTimeline();
  refilter();
}

function dragToZoom(down) {
  const track = down.currentTarget, box = track.getBoundingClientRect(), cover = make("span", { class: "chosen" });
  const part = (event) => Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1);
  const range = (event) => [part(down), part(event)].sort((a, b) => a - b);
  track.append(cover);
  track.setPointerCapture(down.pointerId);
  track.onpointermove = (event) => (cover.style = placed(...range(event)));
  track.onlostpointercapture = () => cover.remove();
  track.onpointerup = (event) => {
    const [from, to] = range(event);
    if ((to - from) * box.width > 5) setPeriod([timeAt(from), Math.max(timeAt(to), timeAt(from) + 1)]);
  };
}

function row(label, kind, description, ...marks) {
  const attributes = { class: `track ${kind}`, role: "img", "aria-label": description, pointerdown: dragToZoom };
  return [label, make("div", attributes, ...marks)];
}

function laneRow(lane, kind) {
  const isHost = kind === "host";
  const aside = make("small", {}, [lane.roles, lane.name, hasManySensors && lane.sensor].filter(Boolean).join(", "));
  const label = isHost
    ? make("button", { class: "subject", click: () => showOnly(lane.subject) }, lane.subject, aside)
    : make("b", { class: "subject" }, "Network", aside);
  const tiers = bars(lane.spans, (tier) => [`tier-${tier}`, data.tiers[tier], isHost ? 1 : tier / 5]);
  const perColumn = new Map(lane.escalations.filter(([time]) => isInPeriod([time, time])).map((it) => [columnOf(it[0]), it]));
  const rises = [...perColumn.values()].map(([time, message]) =>
    make("span", { class: "rise", style: `left: ${100 * share(time)}%`, title: `${moment(time)} ${message}` }, "▲"));
  return row(label, kind, `${lane.subject}: up to ${data.tiers[lane.peak]}`, gaps(lane.sensor), tiers, rises);
}

function dropsRow(sensor) {
  const rates = sensor.drops.map(([since, until, packets]) => [since, until, packets / Math.max(until - since, 1)]);
  const most = rates.reduce((most, span) => Math.max(most, span[2]), 0);
  const describe = (rate) => ["drop", `up to ${number(Math.ceil(rate))} packets dropped a second`, Math.max(rate / most, 0.15)];
  const label = make("span", { class: "subject" }, "Dropped packets", hasManySensors && make("small", {}, sensor.name));
  return row(label, "drops", "dropped packets", bars(rates, describe));
}

function ticks(width) {
  const least = (period[1] - period[0]) * TICK_PIXELS / width, made = [];
  const step = TICK_SECONDS.find((step) => step >= least) ?? Math.ceil(least / 604800) * 604800;
  const isOneDay = moment(period[0]).slice(0, 10) === moment(period[1]).slice(0, 10);
  const shown = step >= 86400 ? [0, 10] : step < 60 ? [11, 19] : [isOneDay ? 11 : 5, 16];
  for (let time = Math.ceil(period[0] / step) * step; share(time) < 1 - 60 / width; time += step) {
    made.push(make("span", { style: `left: ${100 * share(time)}%` }, moment(time).slice(...shown)));
  }
  return made;
}

function drawTimeline() {
  const words = searchWords(), axis = make("div", { class: "axis" });
  const active = data.hosts.filter((lane) => period === wholePeriod || lane.spans.some(isInPeriod));
  const sought = active.filter((lane) => words.includes(lane.subject));
  const hosts = [...new Set([...sought, ...active])];
  columns = Math.max(Math.round(byId("lanes").clientWidth / COLUMN_PIXELS), 1);
  byId("lanes").replaceChildren(
    make("span", { class: "faint" }, "UTC"),
    axis,
    ...data.networks.flatMap((lane) => laneRow(lane, "network")),
    ...data.sensors.filter((sensor) => sensor.drops.length).flatMap(dropsRow),
    ...hosts.slice(0, hostsShown).flatMap((lane) => laneRow(lane, "host")),
  );
  axis.append(...ticks(Math.max(axis.clientWidth, 1)));
  byId("more-hosts").hidden = hosts.length <= hostsShown;
  byId("more-hosts").textContent = `Show more of the ${number(hosts.length)} hosts`;
  byId("zoom-out").hidden = period === wholePeriod;
}

byId("more-hosts").onclick = () => {
  hostsShown += MORE_HOSTS;
  drawTimeline();
};
byId("zoom-out").onclick = () => setPeriod(wholePeriod);
addEventListener("resize", drawTimeline);

