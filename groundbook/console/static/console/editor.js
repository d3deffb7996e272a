// The editor: lists that grow, and suggestions for names.
"use strict";

const editor = document.getElementById("editor");

function announceChange(field) {
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

let lastSqlField = editor.querySelector("[data-sql]");
on("focusin", "[data-sql]", (area) => (lastSqlField = area));
on("click", "[data-insert]", (button) => {
  lastSqlField.closest("details").open = true;
  lastSqlField.setRangeText(button.dataset.insert, lastSqlField.selectionStart, lastSqlField.selectionEnd, "end");
  lastSqlField.focus();
  announceChange(lastSqlField);
});

function addItem(list) {
  const button = list.querySelector("[data-add]");
  const item = button.previousElementSibling.cloneNode(true);
  const field = item.querySelector("input, textarea");
  field.removeAttribute("id");
  field.ariaLabel = list.closest(".field").querySelector("label").textContent;
  field.value = "";
  button.before(item);
  field.focus();
  announceChange(field);
}

on("click", "[data-add]", (button) => addItem(button.parentElement));
on("click", "[data-remove]", (button) => {
  const [item, list] = [button.closest(".item"), button.closest(".repeated")];
  const first = () => list.querySelector("input, textarea");
  const labelled = first().id;
  if (list.querySelectorAll(".item").length > 1) item.remove();
  else first().value = "";
  first().id = labelled;
  first().focus();
  announceChange(first());
});

// Enter in a text field would send a half-written entry for review.
on("keydown", "#editor input", (field, event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  if (field.value && field.closest(".repeated")) addItem(field.closest(".repeated"));
});

async function suggest(field) {
  const valueOf = (name) => editor.elements[name]?.value ?? "";
  const asked = new URLSearchParams({
    wanted: field.dataset.picker,
    typed: field.value,
    source: valueOf(field.dataset.source) || valueOf("source"),
    table: valueOf(field.dataset.table),
  });
  const response = await fetch(`${editor.dataset.suggest}?${asked}`, { redirect: "manual" });
  if (!response.ok) return;
  const { suggestions } = await response.json();
  if (field !== document.activeElement || field.value !== asked.get("typed")) return;
  field.list.replaceChildren(...suggestions.map(([name, about]) => new Option(about, name)));
}

on("focusin", "[data-picker]", suggest);
on("input", "[data-picker]", suggest);

on("change", "[name=topic]", (topic) => {
  for (const group of editor.querySelectorAll(`[data-topics~="${topic.value}"]`)) group.open = true;
});

on("input", "#editor", (_, event) => {
  editor.dataset.unsaved = "";
  event.target.removeAttribute("aria-invalid");
});
on("submit", "#editor", () => delete editor.dataset.unsaved);
addEventListener("beforeunload", (event) => "unsaved" in editor.dataset && event.preventDefault());
