// The bars inside a box. Users' text only ever goes into textContent and attributes.
// Each builder makes a card's elements once and returns a function that updates them in place.

const SVG = "http://www.w3.org/2000/svg";

function element(parent, tag, className, text) {
  const made = parent.appendChild(document.createElement(tag));
  if (className) made.className = className;
  if (text !== undefined) made.textContent = text;
  return made;
}

function write(target, text = "") {
  if (target.textContent !== text) target.textContent = text;
}

function makeBar(button, index) {
  button.dataset.bar = index;
  button.tabIndex = -1; // the arrow keys reach it
}

function buildCategory(body, name, first) {
  const longest = Math.max(...first.bars.map((bar) => bar.label.length));
  body.style.setProperty("--label", `${Math.min(130, 10 + 6.6 * longest)}px`);
  const rows = first.bars.map((bar, index) => {
    const row = element(body, bar.rest ? "div" : "button", bar.rest ? "row rest" : "row");
    if (!bar.rest) makeBar(row, index);
    element(row, "span", "label", bar.label);
    const track = element(row, "span", "track");
    const [now, was] = [element(track, "i"), element(track, "i", "was")];
    const whisker = element(track, "i", "whisker");
    const [value, before] = [element(row, "span", "value"), element(row, "span", "before")];
    return { row, now, was, whisker, value, before };
  });
  return (card) =>
    card.bars.forEach((bar, index) => {
      const { row, now, was, whisker, value, before } = rows[index];
      row.classList.toggle("minor", Boolean(bar.minor));
      now.style.width = `${100 * bar.share}%`;
      was.style.width = `${100 * (bar.was ?? 0)}%`;
      const [low, high] = bar.interval ?? [0, 0];
      whisker.hidden = !bar.interval;
      whisker.style.cssText = `left: ${100 * low}%; width: ${100 * (high - low)}%`;
      row.title = `${name}: ${bar.label}${bar.note ? ` (${bar.note})` : ""}`;
      write(value, bar.text);
      write(before, bar.wasText);
    });
}

function buildNumber(body, name, first) {
  const top = element(body, "div", "row");
  const [summary, interval, before] = ["summary", "interval", "before"].map((part) => element(top, "span", part));
  interval.title = "The mean's 90% interval";
  const histogram = element(body, "div", "histogram");
  // One path for all bars: thousands of small elements would make every click slow to paint.
  const picture = histogram.appendChild(document.createElementNS(SVG, "svg"));
  picture.setAttribute("viewBox", `0 -1.05 ${first.values.length} 1.05`);
  picture.setAttribute("preserveAspectRatio", "none");
  const [now, was] = ["now", "was"].map((className) => {
    const path = picture.appendChild(document.createElementNS(SVG, "path"));
    path.classList.add(className);
    return path;
  });
  first.values.forEach((value, index) => {
    const bar = element(histogram, "button");
    makeBar(bar, index);
    bar.title = `Set ${name} to ${value}`;
  });
  const axis = element(body, "div", "axis");
  for (const end of first.ends) element(axis, "span", "", end);
  const range = element(body, "div", "row note");
  return (card) => {
    write(summary, card.summary);
    write(interval, card.interval);
    write(before, card.wasText);
    write(range, card.range);
    now.setAttribute("d", card.histogram.map((h, at) => `M${at} 0v${-h}h.92V0z`).join(""));
    was.setAttribute("d", card.before ? `M0 0${card.before.map((h) => `V${-h}h1`).join("")}V0` : "");
  };
}

function buildExamples(body, name, first) {
  const caption = element(body, "div", "row note");
  const list = element(body, "div", first.arePictures ? "pictures" : "examples");
  const slots = Array.from({ length: first.slots }, (_, index) => {
    const slot = element(list, "button", first.arePictures ? "" : "row");
    makeBar(slot, index);
    return [slot, element(slot, first.arePictures ? "img" : "span")];
  });
  return (card) => {
    write(caption, card.caption);
    slots.forEach(([slot, content], index) => {
      const example = card.examples[index];
      slot.style.visibility = example ? "" : "hidden";
      if (!example) return;
      slot.title = `Set ${name} to: ${example.label}`;
      if (!card.arePictures) return write(content, example.label);
      content.alt = example.label;
      content.src = `data:image/jpeg;base64,${example.picture}`;
    });
  };
}

function drawCard(box, name, card) {
  if (!box.update) {
    const body = element(box, "div", "body");
    box.update = (card.examples ? buildExamples : card.bars ? buildCategory : buildNumber)(body, name, card);
    if (card.footer !== undefined) box.footer = element(body, "div", "row note");
    box.classList.add("card");
    Object.assign(box, { role: "group", ariaLabel: name });
  }
  box.update(card);
  if (box.footer) write(box.footer, card.footer);
  box.classList.toggle("finding", card.finding);
  box.classList.toggle("done", Boolean(card.done));
}
