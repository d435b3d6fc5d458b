// What every page shares: the theme, keys, parts that load later, and regions that keep themselves fresh.
"use strict";

const REFRESH_MS = 2500;
const UNREACHABLE = "The server does not answer. Is `leadline serve` still running?";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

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

const ticked = () => all(".pick :checked").sort((a, b) => a.dataset.created - b.dataset.created);
function showTicked() {
  for (const button of all("[data-compare]")) {
    button.disabled = ticked().length !== 2;
    button.textContent = button.disabled ? "Tick two to compare" : "Compare these two";
  }
}
on("change", ".pick", showTicked);
on("click", "[data-compare]", () => {
  const [baseline, candidate] = ticked().map((box) => box.value);
  location.href = `/compare?${new URLSearchParams({ baseline, candidate })}`;
});

async function load(part) {
  const url = part.dataset.load;
  delete part.dataset.load;
  try {
    part.innerHTML = await (await request(url)).text(); // the server's own templates, which escape all text
    if (new URLSearchParams(location.search).has("page")) part.querySelector("#worse")?.scrollIntoView();
  } catch (error) {
    part.replaceChildren(element("p", error.message, "notice is-failed"));
  }
}
on("toggle", "details[open]", (details) => all("[data-load]", details).forEach(load));

function settle() {
  all("[data-load]").filter((part) => !part.closest("details")).forEach(load);
  const format = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  for (const time of all("time")) {
    Object.assign(time, { title: time.dateTime, textContent: format.format(new Date(time.dateTime)) });
  }
  showTicked();
}

async function keepFresh(region) {
  let shown = region.innerHTML;
  while (region.hasAttribute("data-refresh")) {
    await new Promise((resume) => setTimeout(resume, REFRESH_MS));
    const text = document.hidden ? "" : await request(location.href).then((reply) => reply.text(), () => "");
    const main = new DOMParser().parseFromString(text, "text/html").querySelector("main");
    const fresh = main?.querySelector("[data-refresh]");
    if (!main || fresh?.innerHTML === shown || region.querySelector("input[type=search]:focus, select:focus")) continue;
    if (!fresh) return location.reload(); // the run has ended
    const identity = (control) => control.href ?? control.value;
    const focused = region.contains(document.activeElement) && identity(document.activeElement);
    const chosen = ticked().map(identity);
    region.innerHTML = shown = fresh.innerHTML;
    for (const control of all("a, input", region)) {
      if (control.type === "checkbox") control.checked = chosen.includes(control.value);
      if (identity(control) === focused) control.focus({ preventScroll: true });
    }
    settle();
  }
}

document.addEventListener("DOMContentLoaded", () => {
  all("[data-refresh]").forEach(keepFresh);
  settle();
});
