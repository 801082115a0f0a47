// The bars inside a box. Users' text only ever goes into textContent and attributes.

function element(parent, tag, className, text) {
  const made = parent.appendChild(document.createElement(tag));
  if (className) made.className = className;
  if (text !== undefined) made.textContent = text;
  return made;
}

function drawCategory(body, name, card) {
  const longest = Math.max(...card.bars.map((bar) => bar.label.length));
  body.style.setProperty("--label", `${Math.min(130, 10 + 6.6 * longest)}px`);
  card.bars.forEach((bar, index) => {
    const row = element(body, bar.rest ? "div" : "button", bar.rest ? "row rest" : "row");
    row.classList.toggle("minor", Boolean(bar.minor));
    if (!bar.rest) row.dataset.bar = index;
    row.title = `${name}: ${bar.label}, ${bar.text}` + (bar.wasText ? ` (was ${bar.wasText})` : "");
    element(row, "span", "label", bar.label);
    const track = element(row, "span", "track");
    element(track, "i").style.width = `${100 * bar.share}%`;
    element(row, "span", "value", bar.text);
    if (bar.wasText) {
      element(track, "i", "was").style.width = `${100 * bar.was}%`;
      element(row, "span", "before", bar.wasText);
    }
  });
}

function drawNumber(body, name, card) {
  const summary = element(body, "div", "row");
  element(summary, "span", "summary", card.summary);
  element(summary, "span", "before", card.wasText);
  const histogram = element(body, "div", "histogram");
  card.histogram.forEach((height, index) => {
    const bar = element(histogram, "button");
    bar.dataset.bar = index;
    bar.tabIndex = -1; // the number box beside the graph serves the keyboard
    bar.title = `Set ${name} to ${card.values[index]}`;
    element(bar, "i").style.height = `${95 * height}%`;
    if (card.before) element(bar, "i", "was").style.height = `${95 * card.before[index]}%`;
  });
  const axis = element(body, "div", "axis");
  for (const value of card.ends) element(axis, "span", "", value);
  element(body, "div", "row note", card.range);
}

function drawCard(box, name, card) {
  const drawn = JSON.stringify(card);
  if (box.drawn === drawn) return;
  box.drawn = drawn;
  const body = box.querySelector(".body") ?? element(box, "div", "body");
  const focused = body.querySelector(":focus")?.dataset.bar;
  body.replaceChildren();
  (card.bars ? drawCategory : drawNumber)(body, name, card);
  if (card.footer !== undefined) element(body, "div", "row note", card.footer);
  box.classList.add("card");
  box.classList.toggle("finding", card.finding);
  body.querySelector(`[data-bar="${focused}"]`)?.focus({ preventScroll: true });
}
