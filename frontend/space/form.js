// The form: what its boxes hold, the files chosen for it, and which of that is an example's.

const MAX_NAMED_FILES = 5;
const byId = (id) => document.getElementById(id);

class InputForm {
  // `setup` comes from layout.py. `onChange` is called whenever the input may have changed.
  constructor(setup, onChange) {
    this.setup = setup;
    this.onChange = onChange;
    this.files = {}; // by role; they stay in the browser, and are sent with each Score
    this.example = null; // the title of the loaded example
    this.borrowed = new Set(); // the boxes that it filled, and that the visitor has left alone

    const form = byId("inputs");
    form.addEventListener("beforeinput", ({ target }) => {
      // A small edit of an example's gold is an experiment with it. A large one replaces it.
      const selected = target.selectionEnd - target.selectionStart;
      if (target.name === "gold" && selected > target.value.length / 2) this.leaveExample();
    });
    form.addEventListener("input", ({ target }) => {
      if (target.type === "file") return;
      this.borrowed.delete(target.name);
      if (target.name in setup.roles) this.setFiles(target.name, undefined);
      this.changed();
    });
    form.addEventListener("change", ({ target }) => {
      if (target.type !== "file") return;
      if (target.files.length) this.choose(target.dataset.role, [...target.files]);
      target.value = ""; // so that the same file can be chosen again
    });
    form.addEventListener("click", ({ target }) => {
      if (target.dataset.upload) byId(`chooser-${target.dataset.upload}`).click();
      if (target.dataset.clear) this.choose(target.dataset.clear, undefined);
    });
    for (const side of form.querySelectorAll("[data-side]")) {
      side.addEventListener("dragover", (event) => {
        if (event.dataTransfer.types.includes("Files")) event.preventDefault();
      });
      side.addEventListener("drop", async (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        const files = await droppedFiles(event.dataTransfer);
        if (files.length) this.choose(side.dataset.side, files);
      });
    }
  }

  // The input as it is on screen at this moment.
  read() {
    const typed = {};
    for (const name in this.setup.defaults) {
      const box = byId(`box-${name}`);
      typed[name] = box.type === "checkbox" ? box.checked : box.value;
      if (this.files[name]) typed[name] = ""; // the text is set aside
    }
    return { typed, files: { ...this.files } };
  }

  holds(input) {
    const now = this.read();
    return (
      Object.keys(now.typed).every((name) => now.typed[name] === input.typed[name]) &&
      Object.keys(this.setup.roles).every((role) => now.files[role] === input.files[role])
    );
  }

  // A message if a side is too large to be sent.
  sizeProblem(role) {
    const { size } = new Blob(this.files[role] ?? [byId(`box-${role}`).value]);
    if (size <= this.setup.maxBytes) return "";
    return `“${this.setup.roles[role]}” is too large. ${this.setup.tooLarge}`;
  }

  loadExample(title) {
    const typed = this.setup.examples[title];
    for (const [name, value] of Object.entries({ ...this.setup.defaults, ...typed })) {
      this.fill(name, value);
    }
    for (const role in this.setup.roles) this.setFiles(role, undefined);
    this.example = title;
    // The task stays, since its button is one way to choose it.
    this.borrowed = new Set(Object.keys(typed).filter((name) => name !== "gold" && name !== "task"));
    this.changed();
  }

  // An example's systems and options have nothing to do with other gold.
  leaveExample() {
    for (const name of this.borrowed) this.fill(name, this.setup.defaults[name]);
    this.borrowed.clear();
    this.example = null;
  }

  // Use files for a side. Without files, this takes those away, or else clears its text.
  choose(role, files) {
    const isExample = byId(`box-${role}`).value === this.setup.examples[this.example]?.[role];
    if (isExample || !(files || this.files[role])) this.fill(role, "");
    if (role === "gold") this.leaveExample();
    this.borrowed.delete(role);
    this.setFiles(role, files);
    this.changed();
  }

  setFiles(role, files) {
    this.files[role] = files;
    const box = byId(`box-${role}`);
    const isSetAside = Boolean(files && box.value);
    const problem = files ? this.sizeProblem(role) : "";
    const names = files?.slice(0, MAX_NAMED_FILES).map((file) => file.name).join(", ");
    const more = files?.length > MAX_NAMED_FILES ? ` and ${files.length - MAX_NAMED_FILES} more` : "";
    const kept = isSetAside ? "The text above is set aside: Clear brings it back. " : "";
    const line = byId(`files-${role}`);
    line.textContent = files ? `Using ${names}${more}. ${kept}${problem}` : "";
    line.classList.toggle("sl-problem", Boolean(problem));
    box.classList.toggle("set-aside", isSetAside);
  }

  // Set a box as the visitor would. A checkbox takes "on" or "off".
  set(name, value) {
    this.fill(name, byId(`box-${name}`).type === "checkbox" ? value === "on" : value);
    this.borrowed.delete(name);
    this.changed();
  }

  reveal(name) {
    byId("options").open = true;
    byId(`box-${name}`).focus();
  }

  fill(name, value) {
    const box = byId(`box-${name}`);
    box[box.type === "checkbox" ? "checked" : "value"] = value;
  }

  changed() {
    for (const field of document.querySelectorAll("[data-tasks]")) {
      field.hidden = !field.dataset.tasks.split(" ").includes(byId("box-task").value);
    }
    for (const button of byId("examples").querySelectorAll("button")) {
      button.ariaPressed = String(button.dataset.example === this.example);
    }
    this.onChange();
  }
}
