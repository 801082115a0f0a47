// vis-network draws the edges and handles zooming and dragging. The boxes are ordinary HTML laid
// over its canvas, so that their bars are real buttons and their text stays sharp.

const HEAD = { enabled: true, scaleFactor: 0.7 };
const ARROWS = { directed: { to: HEAD }, bidirected: { to: HEAD, from: HEAD }, undirected: {} };
const OPEN_ARROW = { to: HEAD, from: { enabled: true, type: "circle", scaleFactor: 0.45 } };
const LEAST_SCALE = 0.6; // cards any smaller cannot be read
const MOST_CARDS_AS_GRAPH = 24;

// What the user did to each scene, kept across reruns and page switches.
const memories = (window.ngmViewerMemories ??= new Map());

class Viewer {
  constructor(root, scene, hasCards) {
    this.root = root;
    this.scene = scene;
    this.clicks = [];
    this.listeners = new AbortController();
    // An edit leaves the boxes in place, and with them the camera and whatever was dragged.
    const key = JSON.stringify(scene.nodes.map(({ name, x, y }) => [name, x, y]));
    if (!memories.has(key)) {
      const places = scene.nodes.map(({ x, y }) => ({ x, y }));
      const across = scene.nodes.map(({ x }) => x);
      const width = Math.max(...across) - Math.min(...across) + scene.nodes[0].width;
      const isTiny = root.clientWidth > 0 && root.clientWidth < LEAST_SCALE * width;
      const view = hasCards && (scene.nodes.length > MOST_CARDS_AS_GRAPH || isTiny) ? "list" : "graph";
      memories.set(key, { places, view, selected: null, byChange: true });
    }
    this.memory = memories.get(key);
    if (this.memory.scene !== scene.id) Object.assign(this.memory, { scene: scene.id, shown: scene.shown });
    root.classList.toggle("has-cards", hasCards);
    this.layer = this.part(".boxes");
    this.makeBoxes();
    this.makeLegend();
    this.makeNetwork();
    this.connectTools();
    this.refresh();
    this.aim();
  }

  part(selector) {
    return this.root.querySelector(selector);
  }

  on(selector, type, handler) {
    this.part(selector).addEventListener(type, handler, { signal: this.listeners.signal });
  }

  destroy() {
    this.listeners.abort();
    this.network.destroy();
  }

  makeBoxes() {
    this.layer.replaceChildren();
    this.part("#names").replaceChildren(...this.scene.nodes.map((node) => new Option(node.name)));
    this.boxes = this.scene.nodes.map((node, index) => {
      const box = element(this.layer, "div", "box");
      Object.assign(box.dataset, { node: index, name: node.name });
      box.style.cssText = `--width: ${node.width}px; --height: ${node.height}px`;
      element(box, "div", "title", node.name).title = node.name;
      return box;
    });
  }

  makeLegend() {
    const keys = this.part(".keys");
    keys.replaceChildren();
    this.tell();
    this.only = null;
    for (const entry of this.scene.legend) {
      const { colour, dashed, text } = entry;
      const key = element(keys, colour || dashed ? "button" : "span");
      if (colour || dashed) {
        element(key, "i", dashed ? "link dashed" : "link").style.color = colour ?? "";
        key.title = "Show only these links";
        key.onclick = () => {
          this.only = this.only === entry ? null : entry;
          for (const other of keys.children) other.classList.toggle("off", this.only !== null && other !== key);
          this.refresh();
        };
      }
      key.append(text);
    }
  }

  tell(edge) {
    this.part(".about").textContent = this.scene.edges[edge]?.note ?? "";
  }

  // Streamlit drops a click that the next one overtakes, so recent ones are sent again.
  send(...on) {
    const time = Math.max(Date.now(), (this.clicks.at(-1)?.time ?? 0) + 1);
    this.clicks = this.clicks.filter((click) => time - click.time < 5000);
    this.clicks.push({ time, on });
    this.onClicks?.([...this.clicks]);
  }

  makeNetwork() {
    const { nodes, edges } = this.scene;
    const strongest = edges[0]?.weight || 1;
    this.nodes = new vis.DataSet(
      nodes.map(({ width, height }, id) => ({
        id,
        ...this.memory.places[id],
        shape: "custom",
        ctxRenderer: () => ({ drawNode() {}, nodeDimensions: { width, height } }),
      })),
    );
    this.edges = new vis.DataSet(
      edges.map((edge, id) => ({
        id,
        from: edge.from,
        to: edge.to,
        arrows: edge.open ? OPEN_ARROW : ARROWS[edge.kind],
        dashes: edge.dashed && [7, 7],
        width: 1.2 + 3.3 * (edge.weight / strongest),
      })),
    );
    this.network = new vis.Network(
      this.part(".canvas"),
      { nodes: this.nodes, edges: this.edges },
      {
        physics: false,
        layout: { improvedLayout: false },
        nodes: { chosen: false },
        edges: { smooth: false, chosen: false, arrowStrikethrough: false },
        interaction: {
          hover: true,
          hoverConnectedEdges: false,
          selectConnectedEdges: false,
          zoomSpeed: 0.6,
          keyboard: { enabled: true, bindToWindow: false, autoFocus: false },
        },
      },
    );
    this.part(".canvas > div").ariaLabel = "The graph. Arrow keys move it.";
    this.network.on("afterDrawing", () => this.follow());
    // The canvas only gets its size after the page has settled, and vis then moves its camera.
    this.network.on("resize", () => setTimeout(() => this.aim()));
    this.network.on("zoom", () => this.rememberCamera());
    this.network.on("dragging", ({ nodes: dragged }) => dragged.forEach((id) => this.place(id)));
    this.network.on("dragEnd", ({ nodes: dragged }) => {
      if (!this.memory.focused) for (const id of dragged) this.memory.places[id] = this.place(id);
      this.rememberCamera();
    });
    this.network.on("hoverEdge", ({ edge }) => this.tell(edge));
    this.network.on("blurEdge", () => this.tell());
    this.network.on("click", ({ nodes: [id], edges: [edge] }) => {
      if (id === undefined && edge !== undefined) {
        this.tell(edge);
        if (!this.cards) this.send(edges[edge].from, edges[edge].to);
      } else if (id !== undefined || !this.memory.focused) this.select(id ?? null);
    });
  }

  connectTools() {
    const change = (changes) => {
      Object.assign(this.memory, changes);
      this.refresh();
    };
    this.on(".views", "click", ({ target }) => change({ view: target.dataset.view ?? "graph" }));
    this.on(".order input", "change", ({ target }) => change({ byChange: target.checked }));
    this.on(".strength input", "input", ({ target }) => change({ shown: Number(target.value) }));
    this.on(".focus input", "change", ({ target }) => {
      change({ focused: target.checked });
      this.fit();
    });
    this.on(".zoom", "click", ({ target }) => {
      if (!target.dataset.zoom) return this.fit();
      this.network.moveTo({ scale: this.network.getScale() * target.dataset.zoom });
      this.rememberCamera();
    });
    this.on(".search", "input", ({ target }) => this.search(target.value, false));
    this.on(".search", "keydown", ({ target, key }) => {
      if (key === "Enter") this.search(target.value, true);
    });
    this.on(".boxes", "click", ({ target }) => {
      const bar = target.closest("[data-bar]");
      const node = Number(target.closest(".box")?.dataset.node);
      if (bar) this.send(node, Number(bar.dataset.bar));
    });
    this.on(".boxes", "keydown", (event) => {
      if (!(event.key in STEPS) || event.altKey || event.metaKey) return;
      event.preventDefault();
      barAfter(event.target, event.key, this.inOrder()).focus();
    });
    this.on(".boxes", "focusin", ({ target }) => {
      if (!target.matches("[data-bar]")) return;
      this.setTabStop(target);
      if (target.matches(":focus-visible")) this.reveal(target);
    });
    this.on(".boxes", "focusout", () => this.tell());
    this.on(".boxes", "wheel", (event) => {
      if (this.memory.view === "list") return;
      event.preventDefault();
      this.part("canvas").dispatchEvent(new WheelEvent("wheel", event));
    });
  }

  // As they are seen: the list by its ranks, and the graph column by column.
  inOrder() {
    const { view, places } = this.memory;
    const rank = (id) => (view === "list" ? Number(this.boxes[id].style.order) : 1e5 * places[id].x + places[id].y);
    return [...this.boxes.keys()].sort((a, b) => rank(a) - rank(b)).map((id) => this.boxes[id]);
  }

  setTabStop(bar) {
    if (this.tabStop) this.tabStop.tabIndex = -1;
    this.tabStop = bar;
    if (bar) bar.tabIndex = 0;
  }

  reveal(bar) {
    this.part(".about").textContent = `${bar.title} · Enter sets it, arrow keys move on`;
    const [own, stage] = [bar, this.part(".stage")].map((part) => part.getBoundingClientRect());
    if (own.left < stage.left || own.right > stage.right || own.top < stage.top || own.bottom > stage.bottom) {
      if (this.memory.view === "list") return;
      this.network.moveTo({ position: this.network.getPosition(Number(bar.closest(".box").dataset.node)) });
      this.rememberCamera();
    }
  }

  search(typed, acceptPart) {
    const names = this.scene.nodes.map((node) => node.name.toLowerCase());
    const wanted = typed.toLowerCase();
    if (!wanted) return this.select(null);
    let id = names.indexOf(wanted);
    if (id < 0 && acceptPart) id = names.findIndex((name) => name.includes(wanted));
    if (id < 0) return;
    this.select(id, acceptPart);
    if (this.memory.view === "list") this.boxes[id].scrollIntoView({ block: "nearest" });
    else if (!this.memory.focused) {
      this.network.moveTo({ scale: 1, position: this.network.getPosition(id) });
      this.rememberCamera();
    }
  }

  select(id, spellOut = true) {
    const wasFocused = this.memory.focused;
    this.memory.selected = id;
    this.memory.focused &&= id !== null;
    if (spellOut) this.part(".search").value = this.scene.nodes[id]?.name ?? "";
    this.refresh();
    if (wasFocused) this.fit();
  }

  refresh() {
    const { selected, focused, shown, view } = this.memory;
    const { nodes, edges } = this.scene;
    const near = selected === null ? null : new Set([selected, ...nodes[selected].blanket]);
    const places = focused ? this.ringAround(selected) : this.memory.places;
    const isHidden = (id) => Boolean(focused) && !near.has(id);
    this.nodes.update(nodes.map((_, id) => ({ id, ...places[id], hidden: isHidden(id) })));
    this.boxes.forEach((box, id) => {
      box.hidden = isHidden(id);
      box.classList.toggle("selected", id === selected);
      box.classList.toggle("dimmed", near !== null && !near.has(id));
      this.place(id);
    });
    this.edges.update(
      edges.map(({ from, to, colour, dashed, bent }, id) => {
        const own = from === selected || to === selected;
        const opacity = near === null ? 0.75 : own ? 1 : 0.12;
        const color = { color: colour, opacity, inherit: false };
        const smooth = bent && !focused && { enabled: true, type: "curvedCW", roundness: 0.2 };
        const { only } = this;
        const visible = only ? (only.dashed ? dashed : only.colour === colour) : id < shown || own;
        return { id, color, smooth, hidden: !visible };
      }),
    );
    this.root.classList.toggle("list", view === "list");
    for (const button of this.part(".views").children) {
      button.ariaPressed = button.dataset.view === view;
    }
    Object.assign(this.part(".focus input"), { checked: focused, disabled: selected === null });
    Object.assign(this.part(".strength input"), { max: edges.length, value: shown });
    this.part(".strength output").textContent = `${shown} of ${edges.length}`;
    this.part(".order input").checked = this.memory.byChange;
    this.orderList();
  }

  // The blanket on the border of a grid, with the variable itself in the middle.
  ringAround(centre) {
    const { nodes } = this.scene;
    const ring = nodes[centre].blanket;
    const members = [centre, ...ring].map((id) => nodes[id]);
    const width = Math.max(...members.map((node) => node.width)) + 40;
    const height = Math.max(...members.map((node) => node.height)) + 36;
    const half = Math.max(4, Math.ceil(ring.length / 2));
    const across = Math.max(2, Math.round((half * 1.8 * height) / (1.8 * height + width)));
    const down = Math.max(2, half - across);
    const border = [];
    for (let step = 0; step < across; step++) border.push([step - across / 2, -down / 2]);
    for (let step = 0; step < down; step++) border.push([across / 2, step - down / 2]);
    border.push(...border.map(([x, y]) => [-x, -y]));
    const places = { [centre]: { x: 0, y: 0 } };
    ring.forEach((id, at) => {
      const [x, y] = border[Math.floor((at * border.length) / ring.length)];
      places[id] = { x: x * width, y: y * height };
    });
    return places;
  }

  place(id) {
    const { x, y } = this.network.getPosition(id);
    const { width, height } = this.scene.nodes[id];
    this.boxes[id].style.setProperty("--x", `${x - width / 2}px`);
    this.boxes[id].style.setProperty("--y", `${y - height / 2}px`);
    return { x, y };
  }

  follow() {
    const scale = this.network.getScale();
    const { x, y } = this.network.canvasToDOM({ x: 0, y: 0 });
    this.layer.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  }

  rememberCamera() {
    const position = this.network.getViewPosition();
    this.memory.camera = { scale: this.network.getScale(), position };
  }

  aim() {
    if (this.memory.camera) this.network.moveTo({ ...this.memory.camera });
    else this.fit();
  }

  fit() {
    this.memory.camera = null;
    const visible = this.scene.nodes.flatMap((node, id) =>
      this.boxes[id].hidden ? [] : [{ ...node, ...this.network.getPosition(id) }],
    );
    const span = (at, size) => [
      Math.min(...visible.map((box) => box[at] - box[size] / 2)) - 14,
      Math.max(...visible.map((box) => box[at] + box[size] / 2)) + 14,
    ];
    const [[left, right], [top, bottom]] = [span("x", "width"), span("y", "height")];
    const { clientWidth, clientHeight } = this.part(".stage");
    if (!clientWidth) return;
    const scale = Math.min(1.25, clientWidth / (right - left), clientHeight / (bottom - top));
    this.network.moveTo({ scale, position: { x: (left + right) / 2, y: (top + bottom) / 2 } });
  }

  showCards(cards) {
    this.cards = cards;
    cards.forEach((card, id) => drawCard(this.boxes[id], this.scene.nodes[id].name, card));
    this.orderList();
  }

  orderList() {
    this.cards?.forEach((card, id) => {
      const rank = card.finding ? -20000 : -Math.round(10000 * card.change);
      this.boxes[id].style.order = this.memory.byChange && this.memory.view === "list" ? rank : "";
    });
    // Judged by its flags, since asking whether it is visible would lay the page out.
    if (this.cards && (!this.tabStop || this.tabStop.closest(".minor, [hidden]"))) {
      const first = this.inOrder().find((box) => !box.hidden && box.classList.contains("card"));
      if (!this.tabStop?.matches(":focus")) this.setTabStop(first?.querySelector("[data-bar]:not(.minor)"));
    }
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".viewer");
  root.style.setProperty("--above", `${data.above}px`);
  const draw = () => {
    if (root.viewer?.scene.id !== data.scene.id) {
      root.viewer?.destroy();
      root.viewer = new Viewer(root, data.scene, Boolean(data.cards));
    }
    root.viewer.onClicks = (clicks) =>
      setTriggerValue("click", clicks.map((click) => ({ ...click, scene: data.scene.id })));
    if (data.cards) root.viewer.showCards(data.cards);
  };
  if (window.vis) draw();
  else window.addEventListener("ngm-vis-ready", draw, { once: true });
}
