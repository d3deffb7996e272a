// The editor: columns that go into SQL, and groups that open for a topic.
"use strict";

const editor = document.getElementById("editor");

let lastSqlField = editor.querySelector("[data-sql]");
on("focusin", "[data-sql]", (area) => (lastSqlField = area));
on("click", "[data-insert]", (button) => {
  lastSqlField.closest("details").open = true;
  lastSqlField.setRangeText(button.dataset.insert, lastSqlField.selectionStart, lastSqlField.selectionEnd, "end");
  lastSqlField.focus();
  announceChange(lastSqlField);
});

on("change", "[name=topic]", (topic) => {
  for (const group of editor.querySelectorAll(`[data-topics~="${topic.value}"]`)) group.open = true;
});

on("input", "#editor", (_, event) => event.target.removeAttribute("aria-invalid"));
