// Keeps dates that were typed but not yet shown. Every reply replaces the form, and would reset them.

(() => {
  const dateInputs = () => [...document.querySelectorAll("[aria-label=Dates] [type=date]")];
  const isTyped = (input) => input.value !== input.defaultValue;
  let whenAsked = new Map();
  let typedSince = [];

  // Choosing a filter applies the typed dates with it.
  document.addEventListener("htmx:configRequest", ({ detail: { elt, parameters } }) => {
    const inputs = dateInputs();
    const isFilter = elt.matches("[aria-label=Filters]");
    const applies = isFilter && inputs.some(isTyped) && inputs.every((input) => input.validity.valid);
    if (applies) {
      delete parameters.days;
      delete parameters.month;
      for (const { name, value } of inputs) parameters[name] = value;
    }
    const setsDates = applies || elt.closest("[aria-label=Dates], [aria-label=Period]");
    whenAsked = new Map(inputs.map((input) => [input, setsDates ? input.value : input.defaultValue]));
  });

  // Whatever the request did not carry, such as a date typed while it was under way, is put back.
  document.addEventListener("htmx:beforeSwap", () => {
    typedSince = dateInputs().filter((input) => input.value && input.value !== whenAsked.get(input));
  });
  document.addEventListener("htmx:afterSwap", () => {
    for (const { id, value } of typedSince) document.getElementById(id).value = value;
  });
})();
