const PAUSE = 2000, TIMEOUT = 30000, DAY = 86400;
const badge = document.getElementById("pulse");
let paused = false, error = "";

function localise() {
  for (const axis of document.querySelectorAll(".times")) {
    const span = Number(axis.dataset.span), day = { day: "numeric", month: "short" };
    for (const time of axis.children) {
      const date = new Date(time.dateTime.replace(" ", "T"));
      const clock = { hour: "numeric", minute: "2-digit", ...(span < 600 && { second: "2-digit" }) };
      const dated = date.toDateString() !== new Date().toDateString();
      time.textContent = date.toLocaleString([], span > 4 * DAY ? day : dated ? { ...day, ...clock } : clock);
    }
  }
  for (const place of document.querySelectorAll(".origin")) place.textContent = location.origin;
}

function showStatus() {
  badge.hidden = false;
  badge.textContent = paused ? "Paused" : error || "Live";
  badge.className = paused ? "" : error ? "bad" : "good";
}

function isInUse() {
  return !getSelection().isCollapsed || document.querySelector("main input:focus, main :focus-visible, main :active");
}

async function refresh() {
  const address = location.origin + location.pathname + location.search; // fetch refuses a URL with a password
  const response = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT) });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!fresh.querySelector("main.hedgerow")) throw new Error(`the server answered ${response.status}`);
  if (paused || isInUse()) return;
  for (const { id } of document.querySelectorAll("details[open]")) fresh.getElementById(id)?.toggleAttribute("open");
  document.querySelector("main").replaceWith(fresh.querySelector("main"));
  document.title = fresh.title;
  localise();
}

async function poll() {
  const began = performance.now();
  if (!paused && !document.hidden) {
    error = await refresh().then(() => "", () => "Out of date: reconnecting");
    showStatus();
  }
  // Poll a slow page less often, so that the dashboard never crowds out decisions.
  setTimeout(poll, Math.min(PAUSE + 10 * (performance.now() - began), TIMEOUT));
}

badge.onclick = () => {
  paused = !paused;
  showStatus();
};
localise();
showStatus();
setTimeout(poll, PAUSE);
