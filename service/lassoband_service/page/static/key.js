// The API key: asked for in a dialog, and kept only until the tab closes.

const STORED_AS = "lassoband-api-key";
const dialog = document.querySelector("#key-dialog");
const form = dialog.querySelector("form");

export const apiKey = () => sessionStorage.getItem(STORED_AS) ?? "";

function open(reason) {
  document.querySelector("#key-reason").textContent = `${reason} It is kept until this tab closes.`;
  form.elements.key.value = apiKey();
  if (!dialog.open) dialog.showModal();
  form.elements.key.select();
}

export const askForKey = () =>
  open(apiKey() ? "The service refused this key; enter another." : "This service needs a key.");

/** `onSame` is called when the key is confirmed as it was. */
export function watchKey(onSame) {
  document
    .querySelector("#key-button")
    .addEventListener("click", () => open("A key is needed only if the service has keys set."));
  form.elements.close.addEventListener("click", () => dialog.close());
  form.addEventListener("submit", (event) => {
    const key = form.elements.key.value.trim();
    if (key === apiKey()) return onSame(event);
    sessionStorage.setItem(STORED_AS, key);
    // Another key is another owner. Only a reload drops every form, file and call of the last one.
    document.querySelector("main").replaceChildren();
    location.reload();
  });
}
