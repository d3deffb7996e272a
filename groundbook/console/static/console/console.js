// Behaviour that any page can ask for with a data attribute. The content security policy allows no inline script.
"use strict";

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

on("click", "[data-confirm]", (button, event) => confirm(button.dataset.confirm) || event.preventDefault());

// Unfold copies a chosen file's name into the nearest text field. Its listener is kept from hearing of it.
document.addEventListener("change", (event) => event.target.type === "file" && event.stopPropagation(), true);

// Each arrow key changes a closed select, so a choice by keyboard waits for the form's button.
let isPointing = false;
for (const type of ["pointerdown", "keydown"]) document.addEventListener(type, () => (isPointing = type === "pointerdown"));
on("change", "form[data-autosubmit] select", (select) => isPointing && select.form.requestSubmit());

// Reloading the answer to a POST would send it again, and going back to it would show the browser's error page.
const address = document.querySelector("[data-address]")?.dataset.address;
if (address) history.replaceState(null, "", address);

// In a narrow window the menu lies over the page.
function followMenu(isOpen) {
  document.querySelector(isOpen ? ".sidebar nav a" : "#open-menu").focus();
}

// What was unticked stays so when the page is loaded again.
function keepUnticked(boxes, hasChanged) {
  const key = `unticked ${location.pathname}`;
  const unticked = new Set(JSON.parse(sessionStorage.getItem(key)));
  for (const box of boxes) {
    if (!hasChanged) box.checked &&= !unticked.has(box.value);
    else if (box.checked) unticked.delete(box.value);
    else unticked.add(box.value);
  }
  sessionStorage.setItem(key, JSON.stringify([...unticked]));
}

function followTicks(all, changed) {
  const boxes = [...all.form.elements].filter((box) => box.name === all.dataset.tickAll && !box.disabled);
  if (changed === all) boxes.forEach((box) => (box.checked = all.checked));
  if ("remember" in all.dataset) keepUnticked(boxes, changed);
  const count = boxes.filter((box) => box.checked).length;
  all.checked = count > 0 && count === boxes.length;
  all.indeterminate = count > 0 && !all.checked;
  all.form.querySelector("[data-ticked]")?.replaceChildren(count.toLocaleString("en"));
}

document.querySelectorAll("[data-tick-all]").forEach((all) => followTicks(all));
on("change", "form:has([data-tick-all])", (form, event) => followTicks(form.querySelector("[data-tick-all]"), event.target));

on("click", "[data-turn]", (button) => {
  const result = button.closest("[data-paged]");
  const pages = [...result.querySelectorAll("tbody")];
  const place = pages.findIndex((page) => !page.hidden) + Number(button.dataset.turn);
  pages.forEach((page, each) => (page.hidden = each !== place));
  result.querySelector("[data-shown-span]").textContent = pages[place].dataset.span;
  result.querySelector(".scrolls").scrollTop = 0;
  for (const each of result.querySelectorAll("[data-turn]")) each.disabled = !pages[place + Number(each.dataset.turn)];
  if (button.disabled) result.querySelector("[data-turn]:enabled").focus();
});

on("click", "[data-copy]", async (button) => {
  const text = button.previousElementSibling;
  getSelection().selectAllChildren(text);
  if (!navigator.clipboard) return; // plain HTTP has none; the text is selected for Ctrl-C
  await navigator.clipboard.writeText(text.textContent);
  button.lastElementChild.textContent = "Copied";
});

for (const type of ["click", "focusin"]) {
  document.addEventListener(type, (event) => {
    for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = menu.contains(event.target);
  });
}

// A menu opens leftward, unless that would take it off the screen.
document.addEventListener("toggle", ({ target: menu }) => {
  if (!menu.matches("details.menu[open]")) return;
  menu.classList.remove("rightward");
  menu.classList.toggle("rightward", menu.querySelector(".menu-items").getBoundingClientRect().left < 0);
}, true);

on("keydown", "details.menu[open]", (menu, event) => {
  if (event.key !== "Escape") return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

on("keydown", "body", (_, event) => {
  const search = document.querySelector("main input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  search.focus();
});

function drawLines(canvas) {
  const { labels, series, bars } = JSON.parse(canvas.dataset.lines);
  const colours = ["#14b8a6", "#f59e0b", "#8b5cf6", "#3b82f6", "#ef4444", "#84cc16", "#ec4899", "#64748b"];
  const datasets = Object.entries(series).map(([label, data], index) => {
    const colour = colours[index % colours.length];
    return { label, data, borderColor: colour, backgroundColor: colour, borderWidth: 2, pointRadius: 2, maxBarThickness: 64 };
  });
  const ticks = { color: "#7d8898", maxRotation: 0, maxTicksLimit: 7 };
  const names = bars ? { color: ticks.color, autoSkip: false } : ticks;
  const legend = { display: datasets.length > 1, align: "end", labels: { color: "#7d8898", boxWidth: 10, boxHeight: 10 } };
  const options = {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "index", intersect: false },
    plugins: { legend },
    scales: { x: { ticks: names, grid: { display: false } }, y: { ticks, beginAtZero: true, grid: { color: "#7d88982a" } } },
  };
  new Chart(canvas, { type: bars ? "bar" : "line", data: { labels, datasets }, options });
}

htmx.onLoad((loaded) => loaded.querySelectorAll("canvas[data-lines]").forEach(drawLines));
