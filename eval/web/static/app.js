// What every page shares: the theme, keys, parts that load later, and regions that keep themselves fresh.
"use strict";

const REFRESH_MS = 2500;
const NARROW_PX = 560;
const UNREACHABLE = "The server does not answer. Is `leadline serve` still running?";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const sleep = (ms) => new Promise((resume) => setTimeout(resume, ms));

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  }, true);
}

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

async function request(url, body, options = {}) {
  const headers = { "Content-Type": "application/json", "X-Leadline-Part": "1" };
  const response = await fetch(url, { headers, cache: "no-store", ...options, ...(body && { method: "POST", body: JSON.stringify(body) }) })
    .catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (response.ok) return response;
  const isJson = response.headers.get("Content-Type") === "application/json";
  throw new Error(isJson ? (await response.json()).message : await response.text());
}

let toastTimer;
function toast(text, isError = false) {
  const box = Object.assign(document.querySelector(".toast"), { textContent: text });
  box.classList.toggle("is-failed", isError);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.textContent = ""), 2500 + 40 * text.length);
}

async function post(url, body) {
  try {
    toast((await (await request(url, body)).json()).message);
    return true;
  } catch (error) {
    toast(error.message, true);
    return false;
  }
}

function setTheme(chosen) {
  try {
    if (chosen) localStorage.theme = chosen;
    chosen = localStorage.theme;
  } catch {
    // A sandboxed copy has no storage, and keeps the choice until it is closed.
  }
  document.documentElement.dataset.theme = chosen ?? (darkSystem.matches ? "dark" : "light");
}
const darkSystem = matchMedia("(prefers-color-scheme: dark)");
darkSystem.addEventListener("change", () => setTheme());
setTheme();
on("click", "[data-theme-switch]", () => setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark"));

// A key presses the visible control that names it.
document.addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input:not([type=checkbox]), textarea, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = all("[data-key]").find((one) => one.dataset.key === event.key && one.offsetParent);
  if (!control) return;
  event.preventDefault();
  control.matches("input") ? control.focus() : control.click();
});

on("change", "[data-submits]", (select) => select.form.requestSubmit());
on("click", "[data-post]", async (button) => {
  button.disabled = true;
  if (await post(button.dataset.post, { task: button.dataset.task })) button.textContent = button.dataset.done;
  else button.disabled = false;
});
on("click", "[data-step-link]", (bar) => {
  const step = bar.closest(".view, main").querySelector(`[data-trace-step="${bar.dataset.stepLink}"]`);
  if (step.id) location.hash = step.id;
  step.scrollIntoView();
});

// Ticks are kept for the tab, as each run's key and start time, so that they outlast filtering and paging.
const readTicks = () => JSON.parse(sessionStorage.ticks ?? "{}");
const ticked = () => Object.entries(readTicks()).sort((a, b) => a[1] - b[1]).map(([key]) => key);
function showTicks() {
  for (const button of all("[data-compare]")) {
    const [keys, line] = [ticked(), document.querySelector(".ticks")];
    button.disabled = keys.length !== 2;
    button.textContent = button.disabled ? "Tick two to compare" : "Compare these two";
    line.hidden = !keys.length;
    line.firstChild.textContent = `Ticked: ${keys.join(", ")}`;
    for (const box of all(".pick input")) box.checked = keys.includes(box.value);
  }
}
function storeTicks(ticks) {
  sessionStorage.ticks = JSON.stringify(ticks);
  showTicks();
}
on("change", ".pick input", (box) => storeTicks({ ...readTicks(), [box.value]: box.checked ? box.dataset.created : undefined }));
on("click", "[data-untick]", () => storeTicks({}));
on("click", "[data-compare]", () => {
  const [baseline, candidate] = ticked();
  storeTicks({});
  location.href = `/compare?${new URLSearchParams({ baseline, candidate })}`;
});
addEventListener("pageshow", showTicks);

async function load(part) {
  const url = part.dataset.load;
  delete part.dataset.load;
  try {
    part.innerHTML = await (await request(url)).text(); // the server's own templates, which escape all text
    fitTables();
    if (new URLSearchParams(location.search).has("page")) part.querySelector("#worse")?.scrollIntoView();
  } catch (error) {
    part.replaceChildren(element("p", error.message, "notice is-failed"));
  }
}
on("toggle", "details[open]", (details) => all("[data-load]", details).forEach(load));

// A table is stacked where it would otherwise scroll sideways.
function fitTables() {
  for (const table of all(".stacks")) {
    table.classList.remove("is-stacked");
    table.classList.toggle("is-stacked", table.scrollWidth > table.clientWidth || table.clientWidth < NARROW_PX);
  }
}
for (const type of ["resize", "hashchange"]) addEventListener(type, fitTables);

function settle() {
  all("[data-load]").filter((part) => !part.closest("details")).forEach(load);
  const format = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  for (const time of all("time")) {
    Object.assign(time, { title: time.dateTime, textContent: format.format(new Date(time.dateTime)) });
  }
  showTicks();
  fitTables();
}

// The page as the server would show it now, which may be an error page. Null if the server does not answer.
async function fetchMain() {
  const text = await fetch(location.href).then((reply) => reply.text()).catch(() => "");
  const main = new DOMParser().parseFromString(text, "text/html").querySelector("main");
  showOffline(!main);
  return main;
}

// With no server, nobody knows whether a run is still going.
function showOffline(isOffline) {
  Object.assign(document.querySelector(".offline"), { hidden: !isOffline, textContent: `${UNREACHABLE} This page may be out of date.` });
  if (!isOffline) return;
  for (const badge of all(".badge:is(.is-running, .is-waiting)")) badge.replaceWith(element("span", "unknown", "badge is-pending"));
  for (const notice of all(".notice:is(.is-running, .is-waiting)")) notice.remove();
}

function showMain(main) {
  document.querySelector("main").replaceWith(main);
  start();
}

async function keepFresh(region) {
  let shown = region.innerHTML;
  while (region.isConnected) {
    await sleep(REFRESH_MS);
    if (document.hidden) continue;
    const main = await fetchMain();
    const fresh = main?.querySelector("[data-refresh]");
    if (!main) shown = null;
    else if (!fresh) showMain(main); // the run is gone, or cannot be read
    else if (fresh.innerHTML !== shown && !region.querySelector("input[type=search]:focus, select:focus")) {
      const identity = (control) => control.href ?? control.value;
      const focused = region.contains(document.activeElement) && identity(document.activeElement);
      region.innerHTML = shown = fresh.innerHTML;
      all("a, input", region).find((control) => identity(control) === focused)?.focus({ preventScroll: true });
      settle();
    }
  }
}

function start() {
  all("[data-refresh]").forEach(keepFresh);
  settle();
}
document.addEventListener("DOMContentLoaded", start);
