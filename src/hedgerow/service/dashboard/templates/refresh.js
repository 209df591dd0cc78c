const PAUSE = 2000, PATIENCE = 30000, DAY = 86400;
const pulse = document.getElementById("pulse");
let paused = false, trouble = "";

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

function report() {
  pulse.hidden = false;
  pulse.textContent = paused ? "Paused" : trouble || "Live";
  pulse.className = paused ? "" : trouble ? "bad" : "good";
}

function isInUse() {
  return !getSelection().isCollapsed || document.querySelector("main input:focus, main :focus-visible, main :active");
}

async function refresh() {
  const address = location.origin + location.pathname + location.search; // fetch refuses one with a password
  const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE) });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!fresh.querySelector("main.hedgerow")) throw new Error(`the server answered ${response.status}`);
  if (paused || isInUse()) return;
  for (const { id } of document.querySelectorAll("details[open]")) fresh.getElementById(id)?.toggleAttribute("open");
  document.querySelector("main").replaceWith(fresh.querySelector("main"));
  document.title = fresh.title;
  localise();
}

async function keepUp() {
  const began = performance.now();
  if (!paused && !document.hidden) {
    trouble = await refresh().then(() => "", () => "Out of date: reconnecting");
    report();
  }
  // A page that is slow to make is asked for less often, so that watching never crowds out decisions.
  setTimeout(keepUp, Math.min(PAUSE + 10 * (performance.now() - began), PATIENCE));
}

pulse.onclick = () => {
  paused = !paused;
  report();
};
localise();
report();
setTimeout(keepUp, PAUSE);
