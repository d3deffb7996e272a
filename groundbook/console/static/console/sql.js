// Colours SQL as it is typed.
"use strict";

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

document.querySelectorAll("[data-sql]").forEach(paint);
on("input", "[data-sql]", paint);
