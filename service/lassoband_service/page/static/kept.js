// Forms are built once for each address, so that coming back from a job finds them as they were.

const forms = new Map();

export const kept = (view) => async (context) => {
  const { hash } = location;
  if (!forms.has(hash)) forms.set(hash, await view(context));
  return forms.get(hash);
};

/** Drop the forms whose addresses start with `hash`. */
export function forget(hash) {
  for (const address of forms.keys()) if (address.startsWith(hash)) forms.delete(address);
}

/** Give a form another address, without building it again. */
export function move(form, hash) {
  for (const [address, other] of forms) if (other === form) forms.delete(address);
  forms.set(hash, form);
  if (form.isConnected) history.replaceState(null, "", hash);
}
