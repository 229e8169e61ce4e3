// Joins the form to the results. These count as current only while the form holds their input.

const space = byId("space");
const setup = JSON.parse(space.dataset.setup);
const scoring = new Channel("score");
const results = new Results();
const form = new InputForm(setup, markResults);
let scored = null; // the input of the results on screen

function markResults() {
  if (scored === null) space.dataset.results = "none";
  else space.dataset.results = form.holds(scored) ? "current" : "stale";
}

function score() {
  scoring.cancel();
  const input = form.read();
  const problem = Object.keys(setup.roles).map((role) => form.sizeProblem(role)).find(Boolean);
  if (problem) return finish(input, { problem });

  const body = new FormData();
  body.append("typed", JSON.stringify(input.typed));
  body.append("ticket", results.ticket);
  for (const [role, files] of Object.entries(input.files)) {
    for (const file of files ?? []) body.append(role, file);
  }
  byId("problem").textContent = byId("cures").textContent = "";
  showProgress({ loaded: 0, total: 1 });
  scoring.send(body, (answer) => finish(input, answer), showProgress);
}

function showProgress({ loaded, total }) {
  const percent = Math.floor((100 * loaded) / total);
  byId("progress").textContent = loaded < total ? `Uploading: ${percent}%` : "Scoring…";
  space.dataset.busy = "";
}

function finish(input, answer) {
  delete space.dataset.busy;
  byId("progress").textContent = "";
  byId("problem").textContent = answer.problem ?? "";
  byId("cures").innerHTML = answer.cures ?? "";
  if (answer.parts) results.show(answer);
  scored = answer.parts ? input : null;
  markResults();
  // A visitor who has gone on typing is left where they are.
  if (form.holds(input)) {
    byId(answer.parts ? "headline" : "actions").scrollIntoView({ block: "nearest" });
  }
}

byId("inputs").addEventListener("submit", (event) => {
  event.preventDefault();
  score();
});
space.addEventListener("click", ({ target }) => {
  const { box, value } = target.dataset; // of a button that offers a cure
  if (!box) return;
  if (value === undefined) return form.reveal(box);
  form.set(box, value);
  score();
});
byId("examples").addEventListener("click", ({ target }) => {
  if (!target.dataset.example) return;
  form.loadExample(target.dataset.example);
  score();
});

form.loadExample(Object.keys(setup.examples)[0]);
results.show(setup.opening);
scored = form.read();
markResults();
