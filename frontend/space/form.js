// The form: what its boxes hold, the files chosen for it, and which of that is an example's.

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
  }

  // The input as it is on screen at this moment.
  read() {
    const typed = {};
    for (const name in this.setup.defaults) {
      const box = byId(`box-${name}`);
      typed[name] = box.type === "checkbox" ? box.checked : box.value;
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
    this.borrowed = new Set(Object.keys(typed).filter((name) => name !== "gold"));
    this.changed();
  }

  // An example's systems and options have nothing to do with other gold.
  leaveExample() {
    for (const name of this.borrowed) this.fill(name, this.setup.defaults[name]);
    this.borrowed.clear();
    this.example = null;
  }

  // Put files in place of a side's text. Without files, this clears the side.
  choose(role, files) {
    if (role === "gold") this.leaveExample();
    this.borrowed.delete(role);
    this.fill(role, "");
    this.setFiles(role, files);
    this.changed();
  }

  setFiles(role, files) {
    this.files[role] = files;
    const problem = files ? this.sizeProblem(role) : "";
    const names = files?.map((file) => file.name).join(", ");
    const line = byId(`files-${role}`);
    line.textContent = files ? `Using ${names}. ${problem}` : "";
    line.classList.toggle("sl-problem", Boolean(problem));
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
