/**
 * Returns the environment variable `name`. Throws if it is unset or empty.
 * @param {string} name
 */
export function requireEnv(name) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set`);
  return value;
}

/** Stripe's SDK takes host, port and protocol as options, and reads no environment variable. */
export function getStripeAddress() {
  const url = new URL(requireEnv('STRIPE_API_URL'));
  const protocol = url.protocol === 'http:' ? 'http' : 'https';
  return /** @type {const} */ ({ host: url.hostname, port: url.port || 443, protocol });
}
