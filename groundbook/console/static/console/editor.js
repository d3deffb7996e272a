// The editor: lists that grow, SQL coloured as it is typed, and suggestions for names.
"use strict";

const editor = document.getElementById("editor");

const KEYWORDS = `all and as asc between by case cast cross desc distinct else end except exists false filter from full
  group having ilike in inner intersect interval is join left like limit not null on or order outer over partition
  qualify right select then true union using when where with`.split(/\s+/);
const SQL_TOKEN = new RegExp(
  String.raw`(?<c>--.*|/\*[^]*?\*/)|(?<s>'[^']*'?)|(?<n>"[^"]*")|(?<m>\b\d+(?:\.\d+)?\b)|(?<nb>\{[^}]*\})` +
    String.raw`|(?<k>\b(?:${KEYWORDS.join("|")})\b|\b\w+(?=\())|\w+|[^]`,
  "gi",
);

// The text area's own text is transparent; this coloured copy lies under it and gives it its height.
function paint(area) {
  if (!area.parentElement.matches(".painted")) {
    const frame = Object.assign(document.createElement("div"), { className: "painted" });
    area.replaceWith(frame);
    frame.append(Object.assign(document.createElement("pre"), { ariaHidden: "true" }), area);
  }
  const copy = document.createDocumentFragment();
  for (const token of `${area.value}\n`.matchAll(SQL_TOKEN)) {
    const kind = Object.keys(token.groups).find((name) => token.groups[name]);
    copy.append(kind ? Object.assign(document.createElement("span"), { className: `tok-${kind}`, textContent: token[0] }) : token[0]);
  }
  copy.normalize();
  area.previousElementSibling.replaceChildren(copy);
}

function announceChange(field) {
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

editor.querySelectorAll("[data-sql]").forEach(paint);
on("input", "[data-sql]", paint);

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
