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

    const tabs = [...byId("details").querySelectorAll("[role=tab]")];
    for (const tab of tabs) tab.addEventListener("click", () => this.open(tab, tabs));
    this.open(tabs[0], tabs);

    const filters = byId("filters");
    filters.addEventListener("submit", (event) => event.preventDefault());
    filters.addEventListener("input", ({ target }) => {
      if (target.name !== "page") byId("page").value = 1;
      if (byId("page").value) this.turn();
    });
    filters.addEventListener("click", ({ target }) => {
      if (!target.dataset.step || target.ariaDisabled === "true") return;
      byId("page").value = Number(byId("page").value) + Number(target.dataset.step);
      this.turn();
    });
  }

  open(chosen, tabs) {
    for (const tab of tabs) {
      tab.ariaSelected = String(tab === chosen);
      byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
  }

  // The server has escaped all the users' text in `parts`.
  show({ ticket, parts }) {
    this.pages.cancel();
    this.ticket = ticket;
    for (const [id, html] of Object.entries(parts)) byId(id).innerHTML = html;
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
