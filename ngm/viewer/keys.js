// The keyboard among the cards. All bars together are one Tab stop, since there can be hundreds.

const STEPS = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 };

function barsOf(box) {
  return [...box.querySelectorAll("[data-bar]")].filter((bar) => bar.checkVisibility({ visibilityProperty: true }));
}

// Up and down go from bar to bar, and sideways from card to card. In a histogram it is the reverse.
function barAfter(bar, key, boxes) {
  const step = STEPS[key];
  const box = bar.closest(".box");
  const isSideways = key === "ArrowLeft" || key === "ArrowRight";
  const liesSideways = Boolean(bar.closest(".histogram, .pictures"));
  const own = barsOf(box);
  const neighbour = isSideways === liesSideways && own[own.indexOf(bar) + step];
  if (neighbour) return neighbour;
  const cards = boxes.filter((other) => barsOf(other).length);
  const next = cards[cards.indexOf(box) + step];
  return next ? barsOf(next).at(key === "ArrowUp" ? -1 : 0) : bar;
}
