// The results: their tabs, the pages of documents, and the requests that bring them.

// Requests of one kind. Each cancels the one before, so a late answer cannot replace a newer one.
class Channel {
  constructor(path) {
    this.path = path;
  }

  // `onAnswer` gets the server's JSON, or an object with a `problem` if none came.
  send(body, onAnswer, onProgress = null) {
    this.cancel();
    const request = (this.request = new XMLHttpRequest()); // fetch cannot report an upload
    const failed = "The server could not answer. Your input is kept.";
    const lost =
      "The connection was lost, or a file has changed since you chose it. " +
      "Your input is kept: try again.";
    request.open("POST", this.path);
    request.responseType = "json";
    request.upload.onprogress = onProgress;
    request.onload = () => {
      onAnswer(request.status === 200 && request.response ? request.response : { problem: failed });
    };
    request.onerror = () => onAnswer({ problem: lost });
    request.send(body);
  }

  cancel() {
    this.request?.abort();
  }
}

class Results {
  constructor() {
    this.ticket = ""; // under which the server holds the analysis, for its other pages
    this.pages = new Channel("documents");

    this.tabs = [...byId("details").querySelectorAll("[role=tab]")];
    for (const tab of this.tabs) tab.addEventListener("click", () => this.open(tab));
    this.open(this.tabs[0]);

    const filters = byId("filters");
    filters.addEventListener("submit", (event) => event.preventDefault());
    filters.addEventListener("input", ({ target }) => {
      if (target.name !== "page") byId("page").value = 1;
      if (byId("page").value) this.turn();
    });
    byId("details").addEventListener("click", (event) => {
      const { target } = event;
      if (target.dataset.filter) {
        event.preventDefault();
        this.showExamples(JSON.parse(target.dataset.filter));
      } else if (target.id === "all-cells") {
        this.showExamples({});
      } else if (target.dataset.step && target.ariaDisabled !== "true") {
        byId("page").value = Number(byId("page").value) + Number(target.dataset.step);
        if (target.closest("#foot-pager")) this.open(byId("tab-Documents"), true);
        this.turn();
      }
    });
  }

  open(chosen, takesFocus = false) {
    for (const tab of this.tabs) {
      tab.ariaSelected = String(tab === chosen);
      byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
    if (!takesFocus) return;
    chosen.focus({ preventScroll: true });
    chosen.scrollIntoView();
  }

  // Go to the examples behind a cell of a table. The fields are those of `Filter`.
  showExamples({ gold, predicted, ...asked }) {
    for (const name of ["subject", "kind", "label"]) {
      const [menu, value] = [byId(name), asked[name] ?? ""];
      // The menu of labels has only the most frequent.
      if (![...menu.options].some((option) => option.value === value)) {
        menu.add(new Option(value, value));
      }
      menu.value = value;
    }
    byId("cell").value = gold ? JSON.stringify([gold, predicted]) : "";
    byId("cell-name").textContent = `Gold: ${gold}. Predicted: ${predicted}.`;
    byId("chosen-cell").hidden = !gold;
    byId("find").value = "";
    byId("page").value = 1;
    byId("documents").replaceChildren();
    this.open(byId("tab-Documents"), true);
    this.turn();
  }

  // The server has escaped all the users' text in `parts`.
  show({ ticket, parts }) {
    this.pages.cancel();
    this.ticket = ticket;
    for (const [id, html] of Object.entries(parts)) byId(id).innerHTML = html;
    for (const lead of byId("details").querySelectorAll("a[data-filter]")) lead.href = "#documents";
    this.updatePager();
  }

  turn() {
    const selection = Object.fromEntries(new FormData(byId("filters")));
    const body = { ...selection, page: parseInt(selection.page), ticket: this.ticket };
    this.pages.send(JSON.stringify(body), ({ parts, problem }) => {
      if (parts) return this.show({ ticket: this.ticket, parts });
      const message = { className: "sl-problem", role: "alert", textContent: problem };
      byId("documents").replaceChildren(Object.assign(document.createElement("p"), message));
    });
  }

  updatePager() {
    const { page, pages } = byId("documents").firstChild.dataset;
    if (byId("page").value) byId("page").value = page; // an empty box is being typed in
    byId("page-count").textContent = `of ${pages}, worst first`;
    // Not `disabled`, which would take the focus from the button that was just pressed.
    const [previous, next] = byId("pager").querySelectorAll("button");
    previous.ariaDisabled = String(page === "1");
    next.ariaDisabled = String(page === pages);
  }
}
