// The review queue's keys and dialogs. A key presses the control that names it in `data-key`.

(() => {
  const ALIASES = { ArrowRight: "j", ArrowLeft: "k" };
  const MAY_REPEAT = ["j", "k"];
  const LEAD_TO_TYPING = ["r", "e", "t", "g", "n", "/"];
  const WORK_WHILE_EDITING = ["Ctrl+Enter", "Escape"];
  const TEXT_BOX = "input:not([type=checkbox], [type=radio]), textarea";

  const isBusy = () => document.querySelector("#queue-page .htmx-request");
  // A form that was sent or cancelled is about to go, so keys are meant for the page that follows it.
  const isLeaving = (element) => element?.closest("#queue form")?.matches(".htmx-request, :has(.htmx-request)");
  const editForm = () => document.getElementById("edit");

  function controlFor(key) {
    if (editForm() && !WORK_WHILE_EDITING.includes(key)) return null;
    return document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  }

  function press(control) {
    if (control.matches("input")) control.select();
    else control.click();
  }

  function keyOf(event) {
    if (event.isComposing) return null;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) return "Ctrl+Enter";
    if (event.ctrlKey || event.metaKey || event.altKey) return null;
    if (event.key === "Escape") return event.key;
    const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select") && !isLeaving(event.target);
    return isTyping ? null : (ALIASES[event.key] ?? event.key);
  }

  // After a key that leads to typing, keys are text and never commands. They are collected here until the
  // text box has the focus. If no box comes, commands stay paused until Esc or a click.
  let pause = null;

  function setPause(value) {
    pause = value;
    const notice = document.getElementById("keys-paused");
    notice.hidden = !(pause?.cause || pause?.text);
    const typed = pause?.text ? ` You typed: “${pause.text}”` : "";
    notice.textContent = `${pause?.cause ?? "Waiting for the page."} Keys are paused until you press Esc.${typed}`;
  }

  function collect(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape") setPause(null);
    else if (event.key === "Backspace") setPause({ ...pause, text: pause.text.slice(0, -1) });
    else if ([...event.key].length === 1) setPause({ ...pause, text: pause.text + event.key });
    // Enter is dropped: it would confirm a decision on a sign that nobody has seen.
    else if (event.key !== "Enter" && event.key !== "Tab") return;
    event.preventDefault();
  }

  function startTyping(key) {
    setPause({ key, text: "" });
    openTextBox();
  }

  function openTextBox() {
    if (!pause || pause.cause || isBusy()) return;
    if (pause.key) {
      const control = controlFor(pause.key);
      if (!control) return setPause({ ...pause, cause: `“${pause.key}” does nothing here.` });
      pause.key = null;
      press(control);
    }
    const box = document.activeElement;
    if (!box.matches(TEXT_BOX)) return;
    if (pause.text) {
      box.setRangeText(pause.text, box.selectionStart, box.selectionEnd, "end");
      box.dispatchEvent(new Event("input", { bubbles: true }));
    }
    setPause(null);
  }

  document.addEventListener("keydown", (event) => {
    // A key can overtake the timer that would hand the collected text to a box that has come.
    if (!pause?.key) openTextBox();
    if (pause) return collect(event);
    const key = keyOf(event);
    if (!key || (document.querySelector("dialog[open]") && !isLeaving(event.target))) return;
    if (LEAD_TO_TYPING.includes(key) && (!editForm() || isLeaving(editForm()))) {
      event.preventDefault();
      return startTyping(key);
    }
    const control = controlFor(key);
    if (!control) {
      if (key === "Escape") document.activeElement.blur();
      return;
    }
    event.preventDefault();
    // A key held down, or pressed before the next sign has arrived, must not decide on a sign nobody has seen.
    if (!isBusy() && (!event.repeat || MAY_REPEAT.includes(key))) press(control);
  });

  // The timer lets htmx finish its request first.
  document.addEventListener("htmx:afterSettle", () => setTimeout(openTextBox));
  document.addEventListener("htmx:error", () => pause && setPause({ ...pause, cause: "The page did not arrive." }));
  document.addEventListener("pointerdown", () => setPause(null));
  window.addEventListener("pageshow", (event) => event.persisted && setPause(null));

  // A late reply, to a search for example, can take away the box that somebody is typing in.
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    const box = document.activeElement;
    if (detail.shouldSwap && detail.target.contains(box) && box.matches(TEXT_BOX) && !box.form?.contains(detail.requestConfig.elt)) {
      setPause({ text: box.value, cause: "The page changed while you were typing." });
    }
  });

  document.addEventListener("click", (event) => {
    // The second click of a double click would land on the next sign's button.
    const button = event.target.closest("#queue button");
    if (button && event.detail > 1 && !MAY_REPEAT.includes(button.dataset.key)) {
      event.preventDefault();
      return event.stopPropagation();
    }
    // A click on Reject or Edit leads to typing, just as its key does.
    const key = event.target.closest("a, button")?.dataset.key;
    const isPlainClick = event.isTrusted && !event.ctrlKey && !event.metaKey && !event.shiftKey;
    if (isPlainClick && LEAD_TO_TYPING.includes(key) && !editForm()) {
      event.preventDefault();
      event.stopPropagation();
      return startTyping(key);
    }
    const opener = event.target.closest("[data-opens]");
    if (opener && !isBusy()) document.getElementById(opener.dataset.opens).showModal();
    event.target.closest("[data-closes]")?.closest("dialog").close();
  }, true);

  // The guard's box opens with words in it, which typing replaces.
  document.addEventListener("focusin", ({ target }) => target.matches("#guard-form [name=command]") && target.select());

  // Typed text is never discarded unasked.
  const hasUnsavedEdit = () => editForm()?.hasAttribute("data-unsaved");
  document.addEventListener("input", (event) => event.target.closest("#edit")?.setAttribute("data-unsaved", ""));
  document.addEventListener("htmx:confirm", (event) => {
    if (!hasUnsavedEdit() || event.detail.elt === editForm()) return;
    if (confirm("Discard what you typed?")) editForm().removeAttribute("data-unsaved");
    else event.preventDefault();
  });
  window.addEventListener("beforeunload", (event) => hasUnsavedEdit() && event.preventDefault());

  htmx.onLoad((element) => {
    const list = element.querySelector(".sq-list");
    const current = list?.querySelector("[aria-current]");
    if (current) list.scrollTop = current.offsetTop - list.clientHeight / 3;
  });
})();
