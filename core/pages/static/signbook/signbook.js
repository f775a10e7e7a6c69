// Behaviour shared by every page: error toasts for htmx, confirmations, double clicks, copy buttons and wide tables.

htmx.config.allowEval = false;
// Pages are fetched anew on "back", so that nothing a member saw stays in the browser's storage.
htmx.config.historyCacheSize = 0;
htmx.config.refreshOnHistoryMiss = true;
// Until new content has settled, its controls do nothing.
htmx.config.defaultSettleDelay = 0;

function showToast(message, tone) {
  document.querySelector(".sb-toast")?.remove();
  const toast = Object.assign(document.createElement("div"), {
    className: `sb-toast sb-notice ${tone}`,
    role: "alert",
    textContent: message,
  });
  toast.addEventListener("click", () => toast.remove());
  document.body.append(toast);
  setTimeout(() => toast.remove(), tone === "bad" ? 12000 : 2500);
}

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const explained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  showToast(explained ? xhr.responseText : `The server answered ${xhr.status}. Reload the page and try again.`, "bad");
});

document.addEventListener("htmx:sendError", () => showToast("Signbook cannot be reached. Nothing was saved.", "bad"));

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);

// A second click would cancel the first request, whose reply may be the only one to show a secret.
// The pause ends by itself, because a download or the browser's Stop button leaves the page in place.
const RESUBMIT_PAUSE_MS = 10000;
let submittedAt = new WeakMap();

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (event.timeStamp - submittedAt.get(form) < RESUBMIT_PAUSE_MS) event.preventDefault();
  else submittedAt.set(form, event.timeStamp);
});

window.addEventListener("pageshow", () => (submittedAt = new WeakMap()));

// On a small screen, a table that is too wide becomes a list in which each value follows its heading.
function fitTables() {
  const isSmall = matchMedia("(width < 64rem)").matches;
  for (const table of document.querySelectorAll(".sb-table")) {
    table.classList.remove("stacked");
    if (!isSmall || table.getBoundingClientRect().right <= table.parentElement.getBoundingClientRect().right + 1) continue;
    table.classList.add("stacked");
    const headings = [...(table.tHead?.rows[0].cells ?? [])];
    const lead = headings.findIndex((heading) => heading.textContent && !heading.matches(".number, .day"));
    for (const cell of table.querySelectorAll("td")) {
      cell.dataset.heading = headings[cell.cellIndex]?.textContent.trim() ?? "";
      cell.classList.toggle("lead", cell.cellIndex === lead);
      cell.classList.toggle("blank", !cell.firstElementChild && ["", "–"].includes(cell.textContent.trim()));
    }
  }
}

htmx.onLoad(fitTables);
window.addEventListener("resize", fitTables);
document.fonts.addEventListener("loadingdone", fitTables);
document.addEventListener("toggle", fitTables, true);

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const source = button.parentElement.querySelector("code");
  getSelection().selectAllChildren(source);
  // Browsers offer the clipboard only over HTTPS and on localhost; elsewhere the text stays selected.
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(source.textContent);
    showToast("Copied.", "good");
  }
});
