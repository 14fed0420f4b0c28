// The list of incidents. Only the rows in view exist, so that thousands sort and filter at once.

const ROWS = 50;
const types = new Map(data.types), meanings = new Map(data.features), opened = new Set();
const lead = (incident) => incident.alerts.at(-1);
const isSilenced = (incident) => incident.alerts.length > 0 && incident.alerts.every((alert) => alert.match?.[1]);
const addressOrder = (hosts) => hosts[0]?.replace(/\d+/g, (digits) => digits.padStart(4, "0")) ?? "~";
const SORT_KEYS = {
  tier: (incident) => incident.tier,
  began: (incident) => incident.began,
  type: (incident) => incident.type,
  attackers: (incident) => addressOrder(incident.attackers),
  victims: (incident) => addressOrder(incident.victims),
  sure: (incident) => (lead(incident)?.detector === "anrad" ? 0 : lead(incident)?.confidence ?? -1),
  srs: (incident) => lead(incident)?.srs ?? -1,
};
const STATES = {
  "": () => true,
  open: (incident) => incident.status.startsWith("open"),
  silenced: isSilenced,
  kept: (incident) => !isSilenced(incident),
};
const hostLanes = new Map(data.hosts.map((lane) => [`${lane.sensor} ${lane.subject}`, lane]));
const addresses = new Set(data.hosts.map((lane) => lane.subject));
const hostName = (incident, host) => hostLanes.get(`${incident.sensor} ${host}`)?.name ?? "";
let sorted = data.incidents, matching = sorted, rowsShown = ROWS;

function searchWords() {
  return filters.words.value.toLowerCase().split(/\s+/).filter(Boolean);
}

function hasWord(incident, word) {
  const hosts = [...incident.attackers, ...incident.victims];
  // A whole address must not find its longer neighbours, as 10.0.0.1 would 10.0.0.10.
  if (addresses.has(word)) return hosts.includes(word);
  incident.text ??= [
    incident.id, incident.sensor, incident.type, incident.summary, data.tiers[incident.tier], ...hosts,
    ...hosts.map((host) => hostName(incident, host)),
    ...incident.alerts.flatMap((alert) => [alert.id, alert.type, alert.reason, alert.flow]),
  ].join(" ").toLowerCase();
  return incident.text.includes(word);
}

function refilter() {
  const words = searchWords(), tier = Number(filters.tier.value), type = filters.type.value;
  const isInState = STATES[filters.state.value];
  matching = sorted.filter((incident) =>
    incident.tier >= tier && isInState(incident) && isInPeriod([incident.began, incident.closed])
    && (!type || incident.type === type || incident.alerts.some((alert) => alert.type === type))
    && words.every((word) => hasWord(incident, word)));
  rowsShown = ROWS;
  drawList();
}

function showOnly(word) {
  byId("filters").reset();
  filters.words.value = word;
  refilter();
  byId("incidents").scrollIntoView();
}

function sortBy(button) {
  const key = button.dataset.sort, heading = button.parentElement, before = heading.ariaSort;
  const isAscending = before ? before === "descending" : ["type", "attackers", "victims"].includes(key);
  for (const other of heading.parentElement.children) other.ariaSort = null;
  heading.ariaSort = isAscending ? "ascending" : "descending";
  sorted = data.incidents.map((incident) => [SORT_KEYS[key](incident), incident])
    .sort(([a], [b]) => ((a > b) - (a < b)) * (isAscending ? 1 : -1)).map((pair) => pair[1]);
  refilter();
}

const heading = (title) => make("h4", {}, title);
const facts = (pairs) => make("dl", { class: "facts" }, pairs.filter((pair) => pair[1])
  .flatMap(([title, ...value]) => [make("dt", {}, title), make("dd", {}, value)]));

function snippet(kind, text) {
  const block = make("pre", { class: kind }, text);
  // Selected too, since a page served over plain HTTP has no clipboard.
  const copy = () => {
    getSelection().selectAllChildren(block);
    navigator.clipboard?.writeText(text);
  };
  return make("div", { class: "snippet" }, block, make("button", { click: copy }, "Copy"));
}

function scores(alert) {
  const parts = ["D: distance from normal", "W: weak connection", "A: rarity"].map((title, place) =>
    [title, alert.anrad && make("meter", { value: alert.anrad[place] }), alert.anrad?.[place].toFixed(2)]);
  return facts([
    ["Verdict", alert.certainty],
    ["Risk score (SRS)", alert.anrad && `${alert.srs} of 100, ${alert.anrad[3]}`],
    ...parts,
  ]);
}

function alertDetails(alert) {
  const [known, nextStep] = types.get(alert.type);
  const features = alert.features.map((name) => make("p", {}, make("b", {}, name), " ", meanings.get(name)));
  const verdict = alert.match?.[1] ? "would have silenced this alert" : "allows its example flow, and perhaps the rest";
  const unknown = [
    / --events EVENTS /.test(alert.inspect) && "EVENTS is a file of these events in JSON, as --output writes it.",
    / --pcap CAPTURE$/.test(alert.inspect) && "CAPTURE is a capture of that time.",
  ];
  return make("div", { class: "alert" },
    make("p", {}, badge(alert.tier), ` ${moment(alert.time)} `, make("b", {}, alert.type), `: ${alert.reason}`),
    make("p", { class: "next" }, make("b", {}, "Next: "), nextStep),
    make("div", { class: "panels" },
      make("div", { class: "scores" }, heading("How sure"), scores(alert)),
      features.length > 0 && make("div", { class: "features" }, heading("What weighed most"), features),
      known.length > 0 && make("div", { class: "known" }, heading("What is known"), facts(known))),
    make("div", { class: "panels" },
      make("div", {}, heading("See the packets"), snippet("inspect", alert.inspect),
        make("small", {}, unknown.filter(Boolean).join(" ")),
        facts([["Evidence", alert.evidence], ["Example flow", alert.example], ["Community ID", alert.flow]])),
      make("div", {}, heading("If it is expected, add to the settings"), snippet("allow", alert.allow),
        alert.match && make("p", { class: "match" }, `The entry "${alert.match[0]}" ${verdict}.`))));
}

function detailsRow(incident) {
  const [flows, packets, bytes] = incident.totals;
  const totals = `${counted(flows, "flow")}, ${counted(packets, "packet")}, ${counted(bytes, "byte")}`;
  const [known, nextStep] = types.get(incident.type);
  return make("tr", { class: "details" }, make("td", { colspan: 7 },
    make("small", {}, `Incident ${incident.id} of sensor ${incident.sensor}: ${totals}; ${incident.status}.`),
    incident.alerts.map(alertDetails).reverse(),
    !incident.alerts.length && [
      make("p", {}, "Its alert is not among these events; it may be in an older file."),
      make("p", {}, make("b", {}, "Next: "), nextStep),
      facts(known),
    ]));
}

function incidentRows(incident) {
  const alert = lead(incident);
  const hosts = (title, side) => make("td", { class: "hosts", "data-title": title }, side.length
    ? side.flatMap((host, place) => [place > 0 && ", ", host, hostName(incident, host) && make("small", {}, hostName(incident, host))])
    : "many");
  const marks = [
    hasManySensors && incident.sensor,
    STATES.open(incident) && "open",
    isSilenced(incident) ? "silenced" : incident.alerts.some((alert) => alert.match) && "perhaps in part silenced",
  ];
  const sure = alert && ({ rule: "rule", anrad: "unusual" }[alert.detector] ?? `${Math.round(100 * alert.confidence)}%`);
  const toggle = () => {
    if (opened.delete(incident)) row.nextSibling.remove();
    else row.after(detailsRow(incident)), opened.add(incident);
    row.ariaExpanded = opened.has(incident);
  };
  const row = make("tr", {
    class: `incident${isSilenced(incident) ? " silenced" : ""}`, tabindex: 0, "aria-expanded": opened.has(incident),
    click: () => getSelection().containsNode(row, true) && !getSelection().isCollapsed || toggle(),
    keydown: (event) => event.key === "Enter" && toggle(),
  },
    make("td", {}, badge(incident.tier)),
    make("td", { class: "when" }, moment(incident.began), make("small", {}, `for ${duration(incident.seconds)}`)),
    make("td", { class: "what" }, make("b", {}, incident.type),
      marks.map((mark) => mark && make("span", { class: "mark" }, mark)), make("small", {}, alert?.reason ?? incident.summary)),
    hosts("by", incident.attackers),
    hosts("against", incident.victims),
    make("td", { class: "sure", "data-title": "how sure", title: alert?.certainty ?? "" }, sure ?? "-"),
    make("td", { class: "srs", "data-title": "SRS" }, alert?.srs?.toFixed(0) ?? "-"));
  return opened.has(incident) ? [row, detailsRow(incident)] : [row];
}

function drawList() {
  byId("list").tBodies[0].replaceChildren(...matching.slice(0, rowsShown).flatMap(incidentRows));
  byId("more-incidents").hidden = matching.length <= rowsShown;
  const within = period === wholePeriod ? "" : ` from ${moment(period[0])} to ${moment(period[1])}`;
  byId("shown").value = `${number(matching.length)} of ${number(data.incidents.length)}${within}. Click one for details.`;
}

byId("filters").oninput = () => {
  refilter();
  drawTimeline();
};
byId("filters").onsubmit = (event) => event.preventDefault();
byId("more-incidents").onclick = () => {
  rowsShown += 4 * ROWS;
  drawList();
};
for (const button of document.querySelectorAll("[data-sort]")) button.onclick = () => sortBy(button);
for (const link of document.querySelectorAll("[data-incident]")) {
  link.onclick = () => {
    opened.add(data.incidents.find(({ id }) => id === link.dataset.incident));
    setPeriod(wholePeriod);
    showOnly(link.dataset.incident);
  };
}
sortBy(document.querySelector("[data-sort=tier]"));
drawTimeline();
