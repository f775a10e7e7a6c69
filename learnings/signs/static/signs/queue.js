// Keys for the review queue. A key presses the control that names it in `data-key`.

(() => {
  const ALIASES = { ArrowRight: "j", ArrowLeft: "k" };
  const MAY_REPEAT = ["j", "k"];

  function keyOf(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) return "Ctrl+Enter";
    if (event.ctrlKey || event.metaKey || event.altKey) return null;
    if (event.key === "Escape") return event.key;
    const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select");
    return isTyping ? null : (ALIASES[event.key] ?? event.key);
  }

  document.addEventListener("keydown", (event) => {
    const key = keyOf(event);
    if (!key || document.querySelector("dialog[open]")) return;
    const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (!control) {
      if (key === "Escape") document.activeElement.blur();
      return;
    }
    event.preventDefault();
    // A key held down, or pressed before the next sign has arrived, must not decide on a sign nobody has seen.
    if (document.querySelector("#queue-page .htmx-request, #queue.htmx-settling, #queue.htmx-added")) return;
    if (event.repeat && !MAY_REPEAT.includes(key)) return;
    if (control.matches("input")) control.select();
    else control.click();
  });

  document.addEventListener("click", (event) => {
    const opener = event.target.closest("[data-opens]");
    if (opener) document.getElementById(opener.dataset.opens).showModal();
    event.target.closest("[data-closes]")?.closest("dialog").close();
  });

  htmx.onLoad((element) => {
    const list = element.querySelector(".sq-list");
    const current = list?.querySelector("[aria-current]");
    if (current) list.scrollTop = current.offsetTop - list.clientHeight / 3;
  });
})();
